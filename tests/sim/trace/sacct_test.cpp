#include <catch2/catch.hpp>

#include "tests/sim/trace/trace_text.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using test::history_of;
using test::Lines;
using test::tasks_in;

TEST_CASE("sacct's jobs and arrays are tasks, and its steps are not") {
  CHECK(tasks_in("JobID|JobName|State|Eligible|Start|Elapsed|NCPUS\n"
                 "7|a|b|COMPLETED|2025-05-06T10:00:00|2025-05-06T10:00:05|01:00|1\n"
                 "7.batch|batch|COMPLETED|Unknown|2025-05-06T10:00:05|01:00|1\n"
                 "8_0|work|COMPLETED|2025-05-06T10:01:05|2025-05-06T10:02:00|1-00:00:01|4\n"
                 "8_[1-5:4%2]|work|PENDING|Unknown|Unknown|00:00|4\n") ==
        Lines{"work_1 [work] cores=4", "work_5 [work] cores=4", "a|b [a|b] at 0/5/65 took 60",
              "work_0 [work] cores=4 at 65/120/86521 took 86401"});
}

TEST_CASE("sacct's local times pass a change of the clocks only with Elapsed") {
  CHECK(tasks_in("JobID|JobName|Start|End|Elapsed\n"
                 "1|a|2025-03-30T01:50:00|2025-03-30T03:10:00|20:00\n"
                 "2|b|2025-03-30T03:10:00|2025-03-30T03:11:00|01:00\n") ==
        Lines{"a [a] at 0/0/1200 took 1200", "b [b] at 1200/1200/1260 took 60"});
  CHECK(tasks_in("JobID|JobName|Start|End|Elapsed\n"
                 "1|a|2025-10-26T02:50:00|2025-10-26T02:10:00|20:00\n"
                 "2|b|2025-10-26T02:10:00|2025-10-26T02:11:00|01:00\n") ==
        Lines{"a [a] at 0/0/1200 took 1200", "b [b] at 1200/1200/1260 took 60"});
  CHECK_THROWS_WITH(history_of("JobID|JobName|Start|End\n1|a|2025-03-30T01:50:00|2025-03-30T03:10:00\n"),
                    Contains("t:2: this job ran in a night when clocks change"));
}

TEST_CASE("sacct's aligned columns are read unless a name is cut short") {
  const std::string header =
      "JobID  JobName               Start    Elapsed\n"
      "----- -------- ------------------- ----------\n";
  CHECK(tasks_in(header + "7       my job 2025-05-06T10:00:00   00:01:30\n") ==
        Lines{"my job [my job] at 0/0/90 took 90"});
  CHECK_THROWS_WITH(history_of(header + "7     my long+ 2025-05-06T10:00:00   00:01:30\n"),
                    Contains("t:3: sacct has cut 'my long+' short"));
}

TEST_CASE("sacct's output without times is refused") {
  CHECK_THROWS_WITH(history_of("JobID|JobName|State\n7|a|COMPLETED\n"), Contains("no Start or End column"));
}

}  // namespace
}  // namespace troupe
