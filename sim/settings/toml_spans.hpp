#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// The bytes of a TOML text that spell one value.
struct TomlSpan {
  std::size_t first = 0;
  std::size_t end = 0;
  std::string text;  ///< The value, if it is a string.
};

/// The values inside each table named `key`, at any depth and in the order written. A key such as "KEY.name"
/// counts too. `text` must be TOML with no byte order mark.
std::vector<TomlSpan> toml_values_under(std::string_view key, std::string_view text, std::string_view file);

}  // namespace troupe
