#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/results/selection.hpp"

namespace troupe {

/// How many episodes the furthest of a cell's trainings has played.
std::uint64_t episodes_played(StoreReader& store, const CellJobs& cell);

/// One stretch of a learning curve.
struct CurveWindow {
  std::uint64_t last_episode = 0;  ///< The end of its last round that has a value.
  std::vector<double> means;       ///< Of each repetition that has a value in it.
};

/// By window, counted from 0.
using Curve = std::map<std::uint64_t, CurveWindow>;

/// A curve for each of `metrics`, in one pass. A round belongs to the window that holds its last episode.
/// Rounds that end after `last_episode` are left out.
std::vector<Curve> read_curves(StoreReader& store, const CellJobs& cell,
                               const std::vector<std::string>& metrics, std::uint64_t window_episodes,
                               std::uint64_t last_episode = UINT64_MAX);

}  // namespace troupe
