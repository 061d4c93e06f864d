#include "campaign/command/loose_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::string_view blanks = " \t\r\n";

/// Takes a string in either kind of quotes off the front of `text`.
std::string take_string(std::string_view& text) {
  std::string json = "\"";
  std::size_t at = 1;
  for (; at < text.size() && text[at] != text[0]; ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      json += text[at] == '"' ? std::string_view{"\\\""} : text.substr(at, 1);
    } else if (text[++at] == '\'') {
      json += '\'';
    } else {
      json += text[at] == 'x' ? std::string_view{"\\u00"} : text.substr(at - 1, 2);
    }
  }
  if (at < text.size()) json += '"';
  text.remove_prefix(std::min(at + 1, text.size()));
  return json;
}

std::string value_of_word(std::string_view word) {
  constexpr std::array<std::string_view, 4> missing{"nan", "inf", "infinity", "none"};
  const std::string name = lower_case(word.substr(word[0] == '-' || word[0] == '+' ? 1 : 0));
  if (std::ranges::count(missing, name) > 0) return "null";
  if (word == "True" || word == "np.True_") return "true";
  if (word == "False" || word == "np.False_") return "false";
  const bool may_be_misspelt = word[0] == '+' || word.find('.') != std::string_view::npos;
  const std::optional<double> number = may_be_misspelt ? parse_number(word) : std::nullopt;
  if (!number) return std::string{word};
  // A fraction stays one, so that its column keeps one type.
  const std::string digits = fmt::format("{}", *number);
  const bool lost_its_point =
      word.find('.') != std::string_view::npos && digits.find_first_of(".e") == std::string::npos;
  return lost_its_point ? digits + ".0" : digits;
}

/// The end of the text counts as a closing brace.
char next_mark(std::string_view text) {
  const std::size_t at = text.find_first_not_of(blanks);
  return at == std::string_view::npos ? '}' : text[at];
}

}  // namespace

std::string respelt_as_json(std::string_view text) {
  std::string json;
  bool in_numpy_scalar = false;
  while (!text.empty()) {
    if (text[0] == '"' || text[0] == '\'') {
      json += take_string(text);
      continue;
    }
    const std::size_t word_length = text.find_first_of("\"'{}[]():, \t\r\n");
    const std::string_view token = text.substr(0, std::max<std::size_t>(word_length, 1));
    text.remove_prefix(token.size());
    if (token.starts_with("np.") && text.starts_with('(')) {
      in_numpy_scalar = true;
    } else if (word_length > 0) {
      json += next_mark(text) == ':' ? fmt::format(R"("{}")", token) : value_of_word(token);
    } else if (token == "(" || token == ")") {
      if (!in_numpy_scalar) json += token == "(" ? '[' : ']';
      if (token == ")") in_numpy_scalar = false;
    } else if (token != "," || std::string_view{"}])"}.find(next_mark(text)) == std::string_view::npos) {
      json += token;
    }
  }
  return json;
}

}  // namespace troupe
