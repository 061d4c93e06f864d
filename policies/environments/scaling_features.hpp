#pragma once

#include "policies/environments/features.hpp"
#include "policies/scaling/lookahead.hpp"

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
  void write_workflow(const Episode& episode, FeatureWriter& writer);

  const Scenario& scenario_;
  const FeatureScales scales_;
  const std::vector<TypeId> types_;
  std::vector<double> speeds_;  ///< By type: the graph's time that passes in a microsecond.
  Lookahead lookahead_;
  std::vector<double> paths_us_;  ///< Of each active task, to the workflow's end.
  std::size_t finished_seen_ = 0;
  double unfinished_work_us_ = 0;
};

}  // namespace troupe
