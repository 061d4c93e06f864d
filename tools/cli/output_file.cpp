#include "tools/cli/output_file.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "sim/base/error.hpp"
#include "sim/base/text.hpp"

namespace troupe {

void refuse_to_overwrite(const std::optional<std::string>& out) {
  constexpr std::array<std::string_view, 6> written{".csv", ".htm", ".html", ".json", ".trace", ".txt"};
  std::error_code absent;
  if (!out || !std::filesystem::is_regular_file(std::filesystem::symlink_status(*out, absent)) ||
      std::filesystem::is_empty(*out))
    return;
  if (std::ranges::count(written, lower_case(std::filesystem::path{*out}.extension().native())) > 0) return;
  throw InputError(
      Place::in(*out),
      "--out would replace this file, which is not of a kind that Troupe writes; choose another name");
}

}  // namespace troupe
