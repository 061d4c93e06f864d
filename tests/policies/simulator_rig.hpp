#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "policies/simulation.hpp"
#include "sim/base/files.hpp"
#include "sim/engine/episode.hpp"
#include "sim/engine/trace.hpp"
#include "sim/scenario/sources.hpp"

namespace troupe::test {

/// Files that a test wrote in memory, and otherwise those on disk.
struct MemorySources : Sources {
  std::string identify(const std::string& path, const Place& /*place*/) override { return path; }
  std::string read(const std::string& id) override { return files.contains(id) ? files[id] : read_file(id); }

  std::map<std::string, std::string> files;
};

struct TestTask {
  double runtime_s;
  std::vector<int> parents = {};
  int cores = 1;
  std::map<std::string, double> reads_mb = {};
  std::map<std::string, double> writes_mb = {};
};

/// The tasks are named t0, t1 and so on.
inline std::string dax_of(const std::vector<TestTask>& tasks) {
  std::string jobs;
  std::string edges;
  for (int number = 0; const TestTask& task : tasks) {
    const std::string id = "t" + std::to_string(number++);
    jobs += "<job id='" + id + "' name='x' runtime='" + std::to_string(task.runtime_s) + "' cores='" +
            std::to_string(task.cores) + "'>";
    for (const auto* files : {&task.reads_mb, &task.writes_mb}) {
      for (const auto& [name, size_mb] : *files) {
        jobs += "<uses file='" + name + "' link='" + (files == &task.reads_mb ? "input" : "output") +
                "' size='" + std::to_string(size_mb * 1e6) + "'/>";
      }
    }
    jobs += "</job>";
    for (const int parent : task.parents) {
      edges += "<child ref='" + id + "'><parent ref='t" + std::to_string(parent) + "'/></child>";
    }
  }
  return "<adag>" + jobs + edges + "</adag>";
}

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
