#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// One self-contained HTML file that draws the JSON of `report_json`. A live page also asks its server for
/// "report.json" again and again.
std::string report_page(std::string_view json, bool is_live);

/// One self-contained HTML file that draws the JSON of a replayed episode.
std::string replay_page(std::string_view json);

}  // namespace troupe
