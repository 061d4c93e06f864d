// The autoscalers and schedulers: their own rules, and the corpus's makespans.

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "sim/base/table.hpp"
#include "tests/policies/model_rules.hpp"
#include "tests/policies/simulator_rig.hpp"
#include "tests/support/files.hpp"

namespace troupe::test {
namespace {

using namespace std::chrono_literals;
using Counts = std::vector<std::uint32_t>;

/// A task that releases `width` others.
std::vector<TestTask> fork(double first_s, int width, double other_s) {
  std::vector<TestTask> tasks(width + 1, {other_s, {0}});
  tasks[0] = {first_s};
  return tasks;
}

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

TEST_CASE("a fixed mix gives each task the fastest free VM") {
  SimulatorRig rig{
      "cloud = { name = 'tiered', noise = 0 }\nscheduler = 'max-min'\n"
      "autoscaler = { name = 'fixed', vms = { small = 1, large = 1 } }",
      {{10}, {40}}};
  CHECK(rig.run().makespan_s == 70);
  CHECK(rig.end_s(0) == rig.end_s(1));
}

TEST_CASE("rank starts the longest path first") {
  const auto makespan = [](const std::string& scheduler) {
    return SimulatorRig{
        "cloud = 'ideal'\nautoscaler = { name = 'fixed', vms = 2 }\nscheduler = '" + scheduler + "'",
        {{5}, {5}, {1}, {10, {2}}}}
        .run()
        .makespan_s;
  };
  CHECK(makespan("fcfs") == 16);
  CHECK(makespan("rank") == 11);
}

TEST_CASE("data-aware and heft put a task where its inputs are") {
  const auto makespan = [](const std::string& scheduler) {
    return SimulatorRig{
        "cloud = { name = 'ideal', store_bandwidth_mb_per_s = 1 }\n"
        "autoscaler = { name = 'fixed', vms = 2 }\nscheduler = '" +
            scheduler + "'",
        {{1, {}, 1, {}, {{"big", 100}}},
         {2, {}, 1, {}, {{"small", 10}}},
         {1, {0, 1}, 1, {{"big", 100}, {"small", 10}}}}}
        .run()
        .makespan_s;
  };
  CHECK(makespan("fcfs") == 103);
  CHECK(makespan("data-aware") == 13);
  CHECK(makespan("heft") == 13);
}

TEST_CASE("heft inserts into a gap") {
  // t3 ranks last, and fits on the second VM before t2 can start there.
  SimulatorRig rig{"cloud = 'ideal'\nautoscaler = { name = 'fixed', vms = 2 }\nscheduler = 'heft'",
                   {{10}, {10, {0}}, {10, {0}}, {5}}};
  CHECK(rig.run().makespan_s == 20);
  CHECK(rig.end_s(3) == 5);
}

TEST_CASE("the corpus's makespans", "[.corpus]") {
  const auto folder = corpus();
  const std::string text = read_file(folder / "makespans.csv");
  Table rows{text, "makespans.csv"};
  int count = 0;
  for (; rows.next_row(); ++count) {
    const std::string toml = fmt::format(
        "workflow = '{}'\ncloud = 'ideal'\nautoscaler = {{ name = 'fixed', vms = {} }}\nscheduler = '{}'",
        (folder / rows.cell(0)).string(), rows.cell(1), rows.cell(2));
    INFO(toml);
    SimulatorRig rig{toml};
    const Outcome outcome = rig.run();
    if (rows.cell(2) == "heft") {
      CHECK(outcome.makespan_s == Approx(rows.number(3)).epsilon(0.01));
    } else {
      CHECK(outcome.makespan_s == rows.number(3));
    }
    CHECK(broken_rule(rig.scenario(), rig.trace, outcome).empty());
  }
  CHECK(count > 100);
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

TEST_CASE("an autoscaler sleeps until so many tasks are done, while idle VMs stop") {
  struct Sleeper : Autoscaler {
    Wake decide(Episode& episode) override {
      woken_s.push_back(to_seconds(episode.now()));
      if (episode.now() == 0s) episode.fleet().scale(0, 4);
      CHECK((episode.fleet().best_vm(1, 0) == episode.fleet().best_vm(1)));
      return {.finished_at_least = std::ssize(episode.finished()) + 2, .stop_idle = true};
    }
    std::vector<double> woken_s;
  } sleeper;
  const SimulatorRig rig{"cloud = 'ideal'\nautoscaler = 'react'",
                         {{900}, {1800}, {2700}, {900, {0}}, {900, {2}}}};
  Trace trace;
  Episode{rig.scenario(), sleeper, rig.scheduler()}.run({}, Detail::all, &trace);
  CHECK(sleeper.woken_s == std::vector<double>{0, 1800});
  CHECK(trace.loads.back().supply == 1);
  CHECK(trace.leases[0].stopped == 0s);
}

TEST_CASE("a reserve of idle VMs stays") {
  struct Cautious : Autoscaler {
    Wake decide(Episode& episode) override {
      episode.fleet().scale(0, 4);
      episode.fleet().reserve(0, 2);
      return {.stop_idle = true};
    }
  } cautious;
  const SimulatorRig rig{"cloud = 'ideal'\nautoscaler = 'react'", fork(3600, 4, 3600)};
  const Outcome outcome = Episode{rig.scenario(), cautious, rig.scheduler()}.run({});
  CHECK(outcome.makespan_s == 3 * 3600);
  CHECK(outcome.cost_usd == 2 * 3);
}

TEST_CASE("an autoscaler whose idle VMs were stopped wakes when they are missed") {
  struct Frugal : Autoscaler {
    Wake decide(Episode& episode) override {
      ++decisions;
      episode.fleet().scale(0, 3);
      return {.stop_idle = true, .when_short = true};
    }
    int decisions = 0;
  } frugal;
  const SimulatorRig rig{"cloud = 'ideal'\nautoscaler = 'react'", fork(10, 3, 10)};
  CHECK(Episode{rig.scenario(), frugal, rig.scheduler()}.run({}).makespan_s == 20);
  CHECK(frugal.decisions == 2);
}

}  // namespace
}  // namespace troupe::test
