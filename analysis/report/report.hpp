#pragma once

#include <filesystem>
#include <string>

#include "analysis/report/standings.hpp"

namespace troupe {

/// All that the report's page shows, of a finished campaign or a running one.
std::string report_json(StoreReader& store, const Standings& standings);

inline std::filesystem::path report_path(const RunFolder& folder) { return folder.root() / "report.html"; }

void write_report(StoreReader& store, const Standings& standings, const std::filesystem::path& file);

}  // namespace troupe
