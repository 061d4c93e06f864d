#include "tools/cli/output_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sim/base/error.hpp"
#include "sim/base/files.hpp"
#include "sim/base/text.hpp"

namespace troupe {

void check_output_file(const std::optional<std::string>& out) {
  namespace fs = std::filesystem;
  if (!out) return;
  std::error_code absent;
  if (out->empty() || fs::is_directory(*out, absent))
    throw InputError(Place::in(*out), "--out needs a file's name");
  const fs::file_status status = fs::symlink_status(*out, absent);
  const bool is_plain = fs::is_regular_file(status);
  // A plain file is replaced through its folder, and anything else is written in place.
  const fs::path needed =
      is_plain || !fs::exists(*out, absent) ? fs::absolute(*out).parent_path() / "." : fs::path{*out};
  if (access(needed.c_str(), W_OK) != 0) throw_file_error(*out, "cannot write the file");

  constexpr std::array<std::string_view, 6> written{".csv", ".htm", ".html", ".json", ".trace", ".txt"};
  if (!is_plain || fs::is_empty(*out)) return;
  if (std::ranges::count(written, lower_case(fs::path{*out}.extension().native())) > 0) return;
  throw InputError(
      Place::in(*out),
      "--out would replace this file, which is not of a kind that Troupe writes; choose another name");
}

}  // namespace troupe
