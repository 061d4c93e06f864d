#include "analysis/results/field_text.hpp"

#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <map>

#include "sim/base/table.hpp"
#include "sim/base/text.hpp"

namespace troupe {

char* write_number(char* out, double number) {
  // Many columns are counts, and an integer takes a fraction of the time to print.
  if (std::abs(number) < 1e15) {
    const auto whole = static_cast<std::int64_t>(number);
    if (static_cast<double>(whole) == number) return fmt::format_to(out, FMT_COMPILE("{}"), whole);
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), number);
}

std::string number_text(double number) {
  std::array<char, max_number_chars> text{};
  return {text.data(), write_number(text.data(), number)};
}

std::string rounded_text(double number) {
  if (!std::isfinite(number)) return "";
  if (number == 0) return "0";
  const double size = std::abs(number);
  if (size < 1e-4 || size >= 1e12) return fmt::format("{:.3e}", number);
  return size < 999.95 ? fmt::format("{:#.4g}", number) : fmt::format("{:.0f}", number);
}

std::string percent_text(double percent) {
  return std::isfinite(percent) ? fmt::format("{:+.{}f}%", percent, std::abs(percent) < 1 ? 2 : 1) : "";
}

std::string csv_field(std::string_view text) {
  std::string field;
  append_csv_cell(field, text);
  return field;
}

std::string markdown_field(std::string_view text) {
  std::string field;
  for (const char letter : text) {
    if (std::string_view{"\\`*_[]<>|&~$"}.find(letter) != std::string_view::npos) field += '\\';
    field += letter;
  }
  return field;
}

std::string latex_field(std::string_view text) {
  // At the start of a row, the line break before it would take a bare [ or * as its own.
  static const std::map<char, std::string_view> commands{{'\\', "\\textbackslash{}"},
                                                         {'~', "\\textasciitilde{}"},
                                                         {'^', "\\textasciicircum{}"},
                                                         {'<', "\\textless{}"},
                                                         {'>', "\\textgreater{}"},
                                                         {'|', "\\textbar{}"},
                                                         {'"', "\\texttt{\\char34}"},
                                                         {'[', "{[}"},
                                                         {'*', "{*}"}};
  std::string field;
  for (const char letter : text) {
    if (std::string_view{"{}$&#_%"}.find(letter) != std::string_view::npos) field += '\\';
    const auto command = commands.find(letter);
    field += command == commands.end() ? std::string_view{&letter, 1} : command->second;
  }
  return field;
}

Value typed_label(std::string_view label) {
  if (label == "true" || label == "false") return label == "true";
  // Only a number's own spelling counts, so that "007" and "1.10" keep their digits.
  const auto number = parse_number(label);
  if (!number) return label;
  const std::string own = number_text(*number);
  return label == own || label == own + ".0" ? Value{*number} : Value{label};
}

}  // namespace troupe
