#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/results/selection.hpp"
#include "analysis/results/table_writer.hpp"

namespace troupe {

/// Tests sort their values in memory, so they take this many of a cell's samples at most.
inline constexpr std::uint64_t max_compared_samples = 2'000'000;

struct CompareOptions {
  std::optional<std::string> metric;
  std::optional<std::string> baseline;
  std::vector<std::string> by;
  bool curve = false;
  std::uint64_t window_episodes = 0;  ///< 0 cuts a curve into ten.
  Format format = Format::table;
};

/// Writes each cell's comparison with its group's baseline. Returns notes for the user on what it left out.
std::vector<std::string> write_comparison(StoreReader& store, const Selection& selection,
                                          const CompareOptions& options, const ByteSink& sink);

}  // namespace troupe
