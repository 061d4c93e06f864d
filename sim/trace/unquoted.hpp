// sacct and Nextflow never quote a value. These turn what they print into CSV with the same line numbers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/base/table.hpp"

namespace troupe {

/// The columns of free text, which may hold the separator.
struct UnquotedColumns {
  std::vector<std::string_view> single_line;
  std::vector<std::string_view> multiline;
};

/// Separators beyond the header's belong to the column of free text. Throws InputError if there are several
/// that they may belong to. No row of `table` may have been read.
std::string unquoted_to_csv(const Table& table, const UnquotedColumns& columns);

/// For the columns of fixed width that sacct prints without -P, and nothing for any other text.
std::optional<std::string> aligned_sacct_to_csv(std::string_view text, std::string_view file);

}  // namespace troupe
