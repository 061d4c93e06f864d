// The autoscalers' own rules.

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "tests/policies/simulator_rig.hpp"

namespace troupe::test {
namespace {

using Counts = std::vector<std::uint32_t>;

/// Each decision as "seconds:VMs of the first type".
std::string decisions(const std::string& autoscaler, const std::vector<TestTask>& tasks,
                      const std::string& cloud = "'ideal'") {
  SimulatorRig rig{fmt::format("cloud = {}\nautoscaler = {{ {} }}", cloud, autoscaler), tasks};
  rig.run();
  std::string text;
  for (const Trace::Decision& decision : rig.trace.decisions) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", to_seconds(decision.time), decision.targets[0]);
  }
  return text;
}

TEST_CASE("react follows demand") {
  CHECK(decisions("name = 'react'", fork(10, 30, 5)) == "0:1 10:30");
  CHECK(decisions("name = 'react', factor = 0.1", fork(10, 30, 5)) == "0:1 10:3 30:2 50:1");
  CHECK(decisions("name = 'react', spare = 2", fork(10, 30, 5)) == "0:3 10:32");
  CHECK(decisions("name = 'react', interval = 60", fork(10, 5, 100)) == "0:1 60:5 120:4");
  CHECK(decisions("name = 'react'", fork(10, 30, 5), "{ name = 'ideal', max_vms = 15 }") == "0:1 10:15");
}

TEST_CASE("plan and token rent ahead of a fork, and backlog by the work that waits") {
  CHECK(decisions("name = 'plan'", fork(130, 8, 40)) == "0:1 120:8");
  CHECK(decisions("name = 'plan', interval = 0.01", fork(3e7, 8, 40)) == "0:1 30000000:8");
  CHECK(decisions("name = 'token'", fork(130, 8, 40)) == "0:8");
  // The mean task on the critical path takes 100 s, so a token moves one step, or two in 150 s.
  const std::vector<TestTask> late_fork{{100}, {100, {0}}, {100, {1}}, {100, {1}}, {100, {1}}};
  CHECK(decisions("name = 'token'", late_fork) == "0:1 120:3");
  CHECK(decisions("name = 'token', interval = 150", late_fork) == "0:3");
  CHECK(decisions("name = 'backlog', within = 300", fork(60, 30, 100)).starts_with("0:1 60:10 180:7"));
}

TEST_CASE("scaling-first spends its hourly budget on the fastest VMs that it can use") {
  const auto first_fleet = [](double budget, int width) {
    SimulatorRig rig{
        fmt::format("cloud = 'tiered'\nautoscaler = {{ name = 'scaling-first', budget = {} }}", budget),
        std::vector<TestTask>(width, {1000})};
    rig.run();
    return rig.trace.decisions.front().targets;
  };
  CHECK(first_fleet(20, 50) == Counts{1, 1, 2});
  CHECK(first_fleet(7, 50) == Counts{1, 2, 0});
  CHECK(first_fleet(1000, 5) == Counts{0, 0, 5});
}

TEST_CASE("two policies meet the same luck") {
  const auto lengths = [](const std::string& policies) {
    SimulatorRig rig{"workflow = 'montage:50'\ncloud = 'tiered'\n" + policies};
    rig.run(7);
    std::vector<Duration> found(50);
    for (const TaskAttempt& attempt : rig.trace.attempts) found[attempt.task] = attempt.end - attempt.start;
    return found;
  };
  CHECK(lengths("autoscaler = { name = 'react', type = 'small' }") ==
        lengths("autoscaler = { name = 'fixed', type = 'small', vms = 3 }\nscheduler = 'rank'"));
}

}  // namespace
}  // namespace troupe::test
