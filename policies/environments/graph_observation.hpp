#pragma once

#include <span>
#include <vector>

#include "policies/environments/features.hpp"
#include "sim/engine/episode.hpp"

namespace troupe {

/// The whole graph and the fleet as arrays, for a graph network. One object serves all episodes of a
/// scenario.
class GraphObservation {
 public:
  /// One episode's part of the arrays that `specs` names.
  struct Arrays {
    float* tasks;
    std::int64_t* edges;
    float* vms;
    std::int64_t* task_vms;
  };

  explicit GraphObservation(const Scenario& scenario);

  std::vector<ArraySpec> specs() const;
  /// `rows_by_vm` is the caller's scratch space.
  void write(const Episode& episode, const Arrays& arrays, std::vector<std::int64_t>& rows_by_vm) const;

 private:
  void write_vms(const Episode& episode, float* rows, std::vector<std::int64_t>& rows_by_vm) const;

  const Scenario& scenario_;
  const FeatureScales scales_;
  std::vector<float> task_rows_;     ///< Before the start.
  std::vector<std::int64_t> edges_;  ///< All parents, and then all children.
  std::vector<float> vm_cores_;      ///< By type, as a feature.
};

}  // namespace troupe
