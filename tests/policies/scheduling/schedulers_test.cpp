// The schedulers' own rules, and the corpus's makespans.

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "sim/base/table.hpp"
#include "tests/policies/model_rules.hpp"
#include "tests/policies/simulator_rig.hpp"
#include "tests/support/files.hpp"

namespace troupe::test {
namespace {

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

}  // namespace
}  // namespace troupe::test
