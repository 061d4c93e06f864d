#pragma once

#include <string>
#include <vector>

#include "analysis/results/selection.hpp"
#include "analysis/results/table_writer.hpp"

namespace troupe {

/// Writes one row for each metric of each cell. Returns notes for the user on what it left out.
std::vector<std::string> write_summary(StoreReader& store, const Selection& selection, Format format,
                                       const ByteSink& sink);

}  // namespace troupe
