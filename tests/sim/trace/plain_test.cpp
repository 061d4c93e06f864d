#include <catch2/catch.hpp>

#include "tests/sim/trace/trace_text.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using test::history_of;
using test::Lines;
using test::tasks_in;

TEST_CASE("a plain trace gives files, sizes, cores and runs") {
  const std::string trace =
      "task,start,end,type,reads,writes,run,cores\n"
      "b,2,5,join,f;g,out,1,4\n"
      "a,0,1.5,split,in=100,f=10;g,1,\n"
      "a,10,12,split,in=100,f=10;g,2,\n";
  CHECK(tasks_in(trace) == Lines{"a [split] at 0/0/1.5 at 10/10/12 took 1.5 took 2 <in >f >g",
                                 "b [join] cores=4 at 2/2/5 took 3 <f <g >out"});
  CHECK(history_of(trace).run_count == 2);
  CHECK(history_of(trace).tasks[0].input_bytes == 100);
}

TEST_CASE("a retry in a plain trace was ready when its first attempt was") {
  CHECK(tasks_in("task,start,end,status\na,0,1,failed\na,3,7,ok\n") == Lines{"a at 0/3/7 took 4"});
}

TEST_CASE("a plain trace takes dates as a spreadsheet saves them") {
  const std::string trace = "\xEF\xBB\xBFTask;Start;End\r\na;13/05/2025 23:59:59;14/05/2025 00:00:01,5\r\n";
  CHECK(tasks_in(trace) == Lines{"a at 0/0/2.5 took 2.5"});
  CHECK(to_seconds(history_of(trace).first_start) == 1'747'180'799);
}

TEST_CASE("a plain trace that is wrong or ambiguous is refused") {
  const auto rows = [](const std::string& text) { return history_of("task,start,end\n" + text); };
  CHECK_THROWS_WITH(rows("a,0,1\nb,5,3\n"), Contains("t:3: task 'b' ends 2.0 s before it starts"));
  CHECK_THROWS_WITH(rows("a,03/04/2025 10:00:00,03/04/2025 10:00:05\n"), Contains("date is ambiguous"));
  CHECK_THROWS_WITH(rows("a,23:59:50,00:00:10\n"), Contains("ran past midnight"));
  CHECK_THROWS_WITH(rows("a,0,1\nb,1,2\nTotal,1,3\n"), Contains("this row sums the others"));
  CHECK_THROWS_WITH(history_of("task,start,end,reads\na,0,1,f\n"), Contains("no column 'writes'"));
  CHECK_THROWS_WITH(history_of("x,y\n1,2\n"), Contains("not a trace"));
}

}  // namespace
}  // namespace troupe
