#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// A row as a program printed it, ready to be stored.
struct RowText {
  std::string json;
  std::optional<std::uint64_t> sample;  ///< The value of its key "sample".
  std::string fault;                    ///< If it cannot be read: the end of "a row that …".
};

/// A row is a JSON object whose numbers are written as C's `strtod` reads them. Those that are not finite
/// become null.
RowText read_row_text(std::string_view printed);

}  // namespace troupe
