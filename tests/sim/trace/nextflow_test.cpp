#include <catch2/catch.hpp>

#include "tests/sim/trace/trace_text.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using test::history_of;
using test::Lines;
using test::tasks_in;

TEST_CASE("a Nextflow trace with formatted values") {
  const std::string trace =
      "task_id\tname\tstatus\tsubmit\tduration\trealtime\t%cpu\trchar\n"
      "1\tTRIM (s1)\tCOMPLETED\t2025-05-06 10:00:00.000\t1m 5s\t1m\t390.2%\t2 MB\n"
      "2\tMAP (s1)\tCOMPLETED\t2025-05-06 10:01:05.000\t900ms\t250ms\t12.0%\t512 B\n";
  // "1m 5s" may be rounded up from 64.5 s.
  CHECK(tasks_in(trace) ==
        Lines{"TRIM (s1) [TRIM] cores=4 at 0/0/64.5 took 60", "MAP (s1) [MAP] at 65/65/65.9 took 0.25"});
  CHECK(history_of(trace).tasks[0].input_bytes == 2 * 1024 * 1024);
}

TEST_CASE("a Nextflow trace with raw values, a retry, and a script of several lines") {
  CHECK(tasks_in("task_id\tprocess\ttag\tstatus\tsubmit\tstart\tcomplete\trealtime\tcpus\tscript\n"
                 "1\tMAP\ts1\tFAILED\t1746525600000\t1746525601000\t1746525602000\t900\t2\t\n"
                 "    map \"a\n"
                 "2\tMAP\ts1\tCOMPLETED\t1746525603000\t1746525604000\t1746525609500\t5250\t2\tmap\n") ==
        Lines{"MAP (s1) [MAP] cores=2 at 0/4/9.5 took 5.25"});
}

TEST_CASE("Nextflow's numbered tasks are not matched across runs") {
  const std::string trace =
      "task_id\tname\tsubmit\tduration\n1\tMAP (1)\t1746525600000\t1000\n2\tMAP (2)\t1746525600000\t2000\n";
  CHECK(tasks_in(trace).size() == 2);
  HistoryBuilder two_runs;
  for (const char* file : {"first", "second"}) read_trace(trace, file, two_runs);
  CHECK_THROWS_WITH(two_runs.finish(), Contains("first:3: the number in 'MAP (2)' only counts arrivals"));
}

TEST_CASE("a Nextflow trace without times is refused") {
  CHECK_THROWS_WITH(history_of("task_id\tname\trealtime\n1\tMAP\t1s\n"), Contains("in trace.fields"));
}

}  // namespace
}  // namespace troupe
