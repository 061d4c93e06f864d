#pragma once

#include <cstddef>

#include "analysis/results/selection.hpp"
#include "analysis/results/table_writer.hpp"

namespace troupe {

inline constexpr std::size_t max_csv_columns = 16'384;

/// Writes the stored rows of the jobs with `role`, as CSV or JSON lines, in constant memory. Of helpers,
/// only `reduce` commands have rows to show.
void write_rows(StoreReader& store, const Selection& selection, Role role, Format format,
                const ByteSink& sink);

}  // namespace troupe
