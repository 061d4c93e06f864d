#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "campaign/results/selection.hpp"
#include "campaign/results/table_writer.hpp"
#include "campaign/statistics/moments.hpp"
#include "campaign/statistics/quantiles.hpp"

namespace troupe {

/// A cell's rows may hold this many different numbers. Further ones are left out of summaries.
inline constexpr std::size_t max_metrics = 1024;

/// The quantiles that summaries and the report give.
inline constexpr std::array box_shares{0.05, 0.25, 0.5, 0.75, 0.95};

struct MetricSummary {
  /// Repetitions are independent and their samples are not, so a training's interval is over repetitions.
  /// A single repetition can only speak for its own policy, by its samples.
  const Moments& units() const { return repetitions.count() > 1 ? repetitions : rows; }

  std::string name;
  Moments rows;
  Moments repetitions;  ///< Of each one's mean.
  std::optional<Quantiles> quantiles;
};

/// How many values to keep for the quantiles of a cell's `position`th metric. 0 gives it none.
using QuantileCapacity = std::function<std::size_t(std::string_view metric, std::size_t position)>;

/// One pass over a cell's rows, in sample order. Metrics without a finite value are left out.
std::vector<MetricSummary> summarise(StoreReader& store, const CellJobs& cell,
                                     const QuantileCapacity& capacity);

/// Whether a number that a program prints, such as `seed`, tells which sample it ran and not what came of it.
bool is_bookkeeping(std::string_view metric);

/// Writes one row for each metric of each cell.
void write_summary(StoreReader& store, const Selection& selection, Format format, const ByteSink& sink);

}  // namespace troupe
