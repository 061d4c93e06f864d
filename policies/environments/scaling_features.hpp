#pragma once

#include "policies/environments/features.hpp"
#include "sim/engine/episode.hpp"

namespace troupe {

/// What an autoscaling agent sees of the workflow and of each VM type. It uses only what a real autoscaler
/// could know: expected runtimes, and never the luck.
class ScalingFeatures {
 public:
  /// What the caller knows of a decision.
  struct Occasion {
    double stage = 0;  ///< As a share of all stages.
    double coming_cores = 0;
    bool is_boot = false;
    bool is_surge = false;
  };

  ScalingFeatures(const Scenario& scenario, std::vector<TypeId> types);

  /// Without its actions.
  EnvironmentSpec spec() const;
  void start(const Episode& episode);
  void write(const Episode& episode, const Occasion& occasion, std::span<float> features);

 private:
  /// A task that is ready or running, or was so at the last decision.
  struct Active {
    TaskId task = 0;
    std::uint32_t wave_tasks = 0;  ///< Those of the next wave whose last parent to be released is this task.
    double path_us = 0;            ///< To the workflow's end.
  };

  /// Sums over tasks, which each release keeps up to date.
  struct Tally {
    std::size_t released = 0;
    double unreleased_work_us = 0;
    std::int64_t wave_tasks = 0;
    std::int64_t wave_cores = 0;
    double wave_work_us = 0;
  };

  void catch_up(const Episode& episode);
  void write_workflow(const Episode& episode, FeatureWriter& writer);

  const Scenario& scenario_;
  const FeatureScales scales_;
  const std::vector<TypeId> types_;
  std::vector<double> speeds_;  ///< By type: the graph's time that passes in a microsecond.
  std::vector<Active> active_;
  std::vector<std::uint32_t> unreleased_parents_;  ///< By task. With 0, it has joined the next wave.
  Tally tally_;
};

}  // namespace troupe
