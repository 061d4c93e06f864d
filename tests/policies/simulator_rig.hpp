#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "policies/simulation.hpp"
#include "sim/engine/episode.hpp"
#include "sim/engine/trace.hpp"
#include "tests/sim/scenario_rig.hpp"

namespace troupe::test {

/// As the AWS command prints it. The first record is of `zone`.
inline std::string price_history(const std::vector<std::pair<int, double>>& hours_and_prices,
                                 const std::string& zone = "a") {
  std::string records;
  for (const auto& [hour, price] : hours_and_prices) {
    records = fmt::format(R"({{"Timestamp": "2026-01-01T{:02}:00:00+00:00", "SpotPrice": "{}", )"
                          R"("AvailabilityZone": "{}"}}{}{})",
                          hour, price, hour == 0 ? zone : "a", records.empty() ? "" : ",", records);
  }
  return R"({"SpotPriceHistory": [)" + records + "]}";
}

/// An experiment's settings as TOML, ready to play. "flow.xml" holds `tasks`, and is the default workflow.
class SimulatorRig {
 public:
  explicit SimulatorRig(const std::string& toml, const std::vector<TestTask>& tasks = {},
                        std::map<std::string, std::string> files = {})
      : settings_(parse_toml(toml, "test.toml"), "the test") {
    sources_.files = std::move(files);
    sources_.files["flow.xml"] = dax_of(tasks);
    settings_.supply("workflow", "flow.xml");
    simulation_ = std::make_unique<Simulation>(settings_, sources_);
    resolved = settings_.finish();
    episode_ = std::make_unique<Episode>(scenario(), *simulation_->autoscaler, *simulation_->scheduler);
  }

  static Luck luck(std::uint64_t sample) { return {42, Phase::test, 0, sample}; }

  const Scenario& scenario() const { return simulation_->scenario; }
  const Autoscaler& autoscaler() const { return *simulation_->autoscaler; }
  Scheduler& scheduler() const { return *simulation_->scheduler; }
  Outcome run(std::uint64_t sample = 0) { return episode_->run(luck(sample), Detail::all, &trace); }
  Outcome run_untraced(std::uint64_t sample) { return episode_->run(luck(sample)); }
  /// In the common event loop, whatever faster one the scheduler has.
  Outcome run_without_shortcuts(std::uint64_t sample) {
    Relay relay{scheduler()};
    return Episode{scenario(), *simulation_->autoscaler, relay}.run(luck(sample));
  }

  /// Of the task's last try in the last `run`.
  const TaskAttempt& attempt(TaskId task) const {
    return *std::find_if(trace.attempts.rbegin(), trace.attempts.rend(),
                         [&](const TaskAttempt& each) { return each.task == task; });
  }
  double end_s(TaskId task) const { return to_seconds(attempt(task).end); }

  Value resolved;
  Trace trace;

 private:
  struct Relay : Scheduler {
    explicit Relay(Scheduler& to) : scheduler(to) {}
    bool looks_at_holders() const override { return scheduler.looks_at_holders(); }
    void begin(const Episode& episode) override { scheduler.begin(episode); }
    void dispatch(Episode& episode, std::span<const TaskId> tasks) override {
      scheduler.dispatch(episode, tasks);
    }

    Scheduler& scheduler;
  };

  MemorySources sources_;
  Fields settings_;
  std::unique_ptr<Simulation> simulation_;
  std::unique_ptr<Episode> episode_;
};

}  // namespace troupe::test
