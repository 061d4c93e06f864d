// When an episode calls its policies, and how they pause it.

#include "sim/engine/episode.hpp"

#include <catch2/catch.hpp>

#include <deque>

#include "sim/engine/trace.hpp"
#include "sim/settings/fields.hpp"
#include "tests/sim/scenario_rig.hpp"

namespace troupe::test {
namespace {

using Catch::Contains;
using namespace std::chrono_literals;

/// First come, first served. If it `pauses`, it does so after each start.
struct InOrder : Scheduler {
  void begin(const Episode& /*episode*/) override { queue.clear(); }
  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override {
    queue.insert(queue.end(), newly_ready.begin(), newly_ready.end());
    while (!queue.empty() && episode.fleet().best_vm(1) != no_vm) {
      episode.start(queue.front(), episode.fleet().best_vm(1));
      queue.pop_front();
      if (pauses) return episode.pause();
    }
  }
  std::deque<TaskId> queue;
  bool pauses = false;
};

/// The tasks on the cloud `ideal`.
struct EngineRig {
  explicit EngineRig(const std::vector<TestTask>& tasks) {
    MemorySources sources;
    sources.files["flow.xml"] = dax_of(tasks);
    Fields settings{parse_toml("workflow = 'flow.xml'\ncloud = 'ideal'", "test.toml"), "the test"};
    scenario = read_scenario(settings, sources);
  }
  Scenario scenario;
  InOrder scheduler;
};

/// Rents `vms` at every event. If it `pauses`, it does so before it rents.
struct Steered : Autoscaler {
  void begin(const Episode& /*episode*/) override { has_paused = false; }
  Wake decide(Episode& episode) override {
    has_paused = pauses && !has_paused;
    if (has_paused) {
      episode.pause();
      return {};
    }
    ++decisions;
    episode.fleet().scale(0, vms);
    return Wake::at_next_event();
  }
  std::uint32_t vms = 2;
  int decisions = 0;
  bool pauses = false;
  bool has_paused = false;
};

TEST_CASE("a paused autoscaler is called again at the same instant") {
  EngineRig rig{fork(3600, 4, 3600)};
  Steered autoscaler;
  autoscaler.pauses = true;
  Episode episode{rig.scenario, autoscaler, rig.scheduler};
  Trace trace;
  episode.reset({}, Detail::all, &trace);
  std::vector<Duration> pauses;
  for (episode.resume(); episode.is_paused(); episode.resume()) {
    pauses.push_back(episode.now());
    autoscaler.vms = static_cast<std::uint32_t>(episode.demand());
  }
  CHECK(pauses == std::vector<Duration>{0h, 1h});
  CHECK(episode.outcome().makespan_s == 2 * 3600);
  CHECK(episode.outcome().cost_usd == 1 + 4);
  CHECK(trace.decisions.size() == 2);
  CHECK(trace.end == 2h);
  CHECK_THROWS_WITH(episode.resume(), "the episode is not paused");
}

TEST_CASE("a paused scheduler is called again without a new decision of the autoscaler") {
  EngineRig rig{fork(3600, 3, 3600)};
  rig.scheduler.pauses = true;
  Steered autoscaler;
  Episode episode{rig.scenario, autoscaler, rig.scheduler};
  episode.reset({});
  std::vector<Duration> pauses;
  for (episode.resume(); episode.is_paused(); episode.resume()) pauses.push_back(episode.now());
  CHECK(pauses == std::vector<Duration>{0h, 1h, 1h, 2h});
  CHECK(autoscaler.decisions == 3);
  CHECK(episode.outcome().cost_usd == 2 * 3);
}

TEST_CASE("run refuses a pause, and the next episode starts afresh") {
  EngineRig rig{fork(3600, 3, 3600)};
  Steered autoscaler;
  bool& pauses = GENERATE(false, true) ? autoscaler.pauses : rig.scheduler.pauses;
  Episode episode{rig.scenario, autoscaler, rig.scheduler};
  pauses = true;
  CHECK_THROWS_WITH(episode.run({}), Contains("a policy paused the episode"));
  pauses = false;
  CHECK(episode.run({}).cost_usd == 2 * 3);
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
  EngineRig rig{{{900}, {1800}, {2700}, {900, {0}}, {900, {2}}}};
  Trace trace;
  Episode{rig.scenario, sleeper, rig.scheduler}.run({}, Detail::all, &trace);
  CHECK(sleeper.woken_s == std::vector<double>{0, 1800});
  CHECK(trace.loads.back().supply == 1);
  CHECK(trace.rentals[0].stopped == 0s);
}

TEST_CASE("a reserve of idle VMs stays") {
  struct Cautious : Autoscaler {
    Wake decide(Episode& episode) override {
      episode.fleet().scale(0, 4);
      episode.fleet().reserve(0, 2);
      return {.stop_idle = true};
    }
  } cautious;
  EngineRig rig{fork(3600, 4, 3600)};
  const Outcome outcome = Episode{rig.scenario, cautious, rig.scheduler}.run({});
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
  EngineRig rig{fork(10, 3, 10)};
  CHECK(Episode{rig.scenario, frugal, rig.scheduler}.run({}).makespan_s == 20);
  CHECK(frugal.decisions == 2);
}

}  // namespace
}  // namespace troupe::test
