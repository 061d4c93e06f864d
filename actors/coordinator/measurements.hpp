#pragma once

#include <optional>

#include "actors/coordinator/leases.hpp"

namespace troupe {

/// Learns from results what each cell's samples cost, and how fast each node is.
class Measurements {
 public:
  Measurements(Backlog& backlog, Fleet& fleet) : backlog_(backlog), fleet_(fleet) {}

  /// Call before the lease is told of the result. Returns what one sample took on its node, if that shows.
  std::optional<double> on_result(const Lease& lease, const Result& result);
  /// The chunk is done. A node whose part is always finished by a copy would never be measured, and would
  /// hold up every round, so its wait counts as a bound.
  void on_overtaken(const Chunk& chunk, Duration now);

  /// A new cell on a new node measures neither, and a long adaptive chunk would then rest on a wrong speed.
  /// Returns a measured job for the node to run first, in that case.
  const JobState* job_to_time(const Node& node, const JobState& job) const;

 private:
  Backlog& backlog_;
  Fleet& fleet_;
};

}  // namespace troupe
