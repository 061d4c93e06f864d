#include "sim/settings/toml_spans.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

void collect_under(std::string_view key, const toml::node& node, bool is_inside,
                   std::vector<const toml::node*>& found) {
  if (const auto* table = node.as_table()) {
    for (const auto& [name, child] : *table) {
      const std::string lower = lower_case(name.str());
      const bool enters = lower == key ? !child.is_value() : lower.starts_with(std::string{key} + '.');
      collect_under(key, child, is_inside || enters, found);
    }
  } else if (const auto* array = node.as_array()) {
    for (const auto& item : *array) collect_under(key, item, is_inside, found);
  } else if (is_inside) {
    found.push_back(&node);
  }
}

}  // namespace

std::vector<TomlSpan> toml_values_under(std::string_view key, std::string_view text, std::string_view file) {
  const toml::table document = toml::parse(text, file);
  std::vector<const toml::node*> found;
  collect_under(key, document, false, found);
  std::ranges::sort(found, [](const toml::node* left, const toml::node* right) {
    return left->source().begin < right->source().begin;
  });

  // The parser counts lines and characters, from 1.
  std::size_t offset = 0;
  toml::source_position position{1, 1};
  const auto advance_to = [&](const toml::source_position& wanted) {
    while (position < wanted && offset < text.size()) {
      position = text[offset++] == '\n' ? toml::source_position{position.line + 1, 1}
                                        : toml::source_position{position.line, position.column + 1};
      while (offset < text.size() && (text[offset] & 0xc0) == 0x80) ++offset;
    }
    return offset;
  };
  std::vector<TomlSpan> spans;
  spans.reserve(found.size());
  for (const toml::node* node : found) {
    spans.push_back(
        {advance_to(node->source().begin), advance_to(node->source().end), node->value_or(std::string{})});
  }
  return spans;
}

}  // namespace troupe
