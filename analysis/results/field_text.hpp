#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sim/settings/value.hpp"

// Numbers and users' text as fields of a table.

namespace troupe {

inline constexpr std::size_t max_number_chars = 32;

/// Writes the shortest text that reads back as the finite `number`, and returns its end. `out` needs room
/// for `max_number_chars`.
char* write_number(char* out, double number);
std::string number_text(double number);
/// Four significant digits, or more if the whole part has more. Empty for NaN.
std::string rounded_text(double number);
/// "+1.5%". Empty for NaN.
std::string percent_text(double percent);

/// Quoted if need be. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_field(std::string_view text);

std::string markdown_field(std::string_view text);
std::string latex_field(std::string_view text);

/// A swept value with its type back: a number, `true`, `false`, or else text.
Value typed_label(std::string_view label);

}  // namespace troupe
