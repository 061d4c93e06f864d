#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "sim/base/text.hpp"
#include "sim/settings/value.hpp"

namespace troupe {
namespace {

InputError too_deep(const Place& place) {
  return {place, fmt::format("nested deeper than the limit of {} levels", max_nesting)};
}

Value convert(const toml::node& node, const Place& file, int depth);

Value convert_table(const toml::table& table, const Place& file, int depth) {
  Value::Table entries;
  for (const auto& [key, child] : table) {
    entries.push_back({std::string{key.str()}, convert(child, file, depth + 1)});
  }
  // toml++ sorts keys by name, but the order written decides the order of a sweep.
  std::ranges::stable_sort(entries, {}, [](const Value::Entry& entry) {
    return std::pair{entry.value.place.line, entry.value.place.column};
  });
  return entries;
}

Value convert_content(const toml::node& node, const Place& file, int depth) {
  if (const auto* table = node.as_table()) return convert_table(*table, file, depth);
  if (const auto* array = node.as_array()) {
    Value::List items;
    for (const auto& item : *array) items.push_back(convert(item, file, depth + 1));
    return items;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  std::ostringstream date_or_time;
  date_or_time << toml::node_view<const toml::node>{node};
  return date_or_time.str();
}

Value convert(const toml::node& node, const Place& file, int depth) {
  Place place{file.file, node.source().begin.line, node.source().begin.column};
  if (depth > max_nesting) throw too_deep(place);
  Value value = convert_content(node, file, depth);
  if (value.is<double>() && value.is_finite_number() && value.number() == std::floor(value.number())) {
    const std::string with_point = fmt::format("{:.1f}", value.number());
    if (with_point.size() == node.source().end.column - place.column)
      value.spelling = std::make_shared<const std::string>(with_point);
  }
  // JSON has no such numbers, so they would show as null.
  if (const auto number = node.value_exact<double>(); number && !std::isfinite(*number))
    value.spelling = std::make_shared<const std::string>(fmt::format("{}", *number));
  value.place = std::move(place);
  return value;
}

/// toml++ bounds the nesting of values, but recurses without bound on a key such as a.b.c.
void refuse_endless_keys(std::string_view text, std::string_view file) {
  constexpr int max_dots = 2000;
  int dots = 0;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    dots = text[offset] == '\n' || text[offset] == ',' ? 0 : dots + (text[offset] == '.');
    if (dots > max_dots) throw too_deep(Place::at_offset(file, text, offset));
  }
}

/// For the mistakes of those who are new to TOML, where the parser's words do not tell what to type.
std::string_view advice_on(std::string_view error) {
  const auto has = [&](std::string_view words) { return error.find(words) != std::string_view::npos; };
  // The parser guesses a value's type by its first letter, so it takes `fcfs` for a misspelt `false`.
  if (has("could not determine value type") || has("parsing boolean") || has("expected 'inf'") ||
      has("expected 'nan'"))
    return "; put text in straight quotes, as in \"rank\", and write true and false in lower case";
  if (has("decimal integer") || has("floating-point"))
    return "; write numbers as 0.5 or 1_000, and put one with a unit in quotes, as in \"2h\"";
  if (has("inline table") && has("saw '\\n'")) return "; a table in { } must stay on one line";
  if (has("key-value pair") && has("whitespace, saw ','"))
    return "; write numbers as 0.5 or 1_000, and lists in [ ]";
  return has("escape sequence") ? "; write paths with /, or text with backslashes in 'single quotes'" : "";
}

}  // namespace

Value parse_toml(std::string_view text, std::string_view file) {
  refuse_endless_keys(text, file);
  try {
    return convert(toml::parse(utf8_text(text, file)), Place::in(file), 0);
  } catch (const toml::parse_error& error) {
    const auto& begin = error.source().begin;
    throw InputError(Place::in(file, begin.line, begin.column),
                     fmt::format("{}{}", error.description(), advice_on(error.description())));
  }
}

}  // namespace troupe
