#pragma once

#include <compare>
#include <string>
#include <vector>

#include "sim/trace/history.hpp"

namespace troupe {

struct RecoveredEdge {
  TaskId child;
  TaskId parent;
  bool is_inferred;  ///< From times alone; otherwise a file shows it.

  auto operator<=>(const RecoveredEdge&) const = default;
};
using RecoveredEdges = std::vector<RecoveredEdge>;

/// The likely edges at the tasks whose files are unknown. Each holds in every run.
RecoveredEdges edges_from_times(const History& history, std::vector<std::string>& warnings);

/// Those and the edges that files show, distinct and acyclic, less the inferred edges that others imply.
RecoveredEdges recover_edges(const History& history, std::vector<std::string>& warnings);

}  // namespace troupe
