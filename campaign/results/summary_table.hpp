#pragma once

#include <string>
#include <vector>

#include "campaign/results/selection.hpp"
#include "campaign/results/table_writer.hpp"

namespace troupe {

/// Writes one row for each metric of each cell. Returns notes for the user on what it left out.
std::vector<std::string> write_summary(StoreReader& store, const Selection& selection, Format format,
                                       const ByteSink& sink);

}  // namespace troupe
