#include "campaign/file/campaign_text.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "sim/base/text.hpp"

// toml++ would sort the keys, and their order decides the order of a sweep.

namespace troupe {
namespace {

std::string toml_string(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, text);
  return boost::replace_all_copy(quoted, "\x7f", "\\u007f");
}

std::string toml_key(const std::string& key) {
  const bool is_bare = !key.empty() && lower_case(key).find_first_not_of(
                                           "abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
  return is_bare ? key : toml_string(key);
}

std::string toml_pair(const Value::Entry& entry);

std::string toml_value(const Value& value, const std::string& key) {
  if (value.is_null())
    throw InputError(fmt::format("'{}' has no value; give it one, or leave the key out", printable(key)));
  if (value.is<std::string>()) return toml_string(value.text());
  if (value.is<double>()) {
    const std::string text = fmt::format("{}", value.number(key));
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  }
  std::vector<std::string> parts;
  if (value.is<Value::List>()) {
    for (const Value& item : value.list()) parts.push_back(toml_value(item, key));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (!value.is<Value::Table>()) return to_json(value);
  for (const Value::Entry& entry : value.table()) parts.push_back(toml_pair(entry));
  return fmt::format("{{ {} }}", fmt::join(parts, ", "));
}

std::string toml_pair(const Value::Entry& entry) {
  return toml_key(entry.key) + " = " + toml_value(entry.value, entry.key);
}

}  // namespace

std::string campaign_text(const Value& campaign) {
  std::string head;
  std::string sections;
  for (const Value::Entry& entry : campaign.table("the campaign")) {
    const Value::List items = entry.value.items();
    if (items.empty() || !std::ranges::all_of(items, &Value::is<Value::Table>)) {
      head += toml_pair(entry) + '\n';
      continue;
    }
    for (const Value& item : items) {
      const std::string key = toml_key(entry.key);
      sections +=
          entry.value.is<Value::List>() ? fmt::format("\n[[{}]]\n", key) : fmt::format("\n[{}]\n", key);
      for (const Value::Entry& inner : item.table()) sections += toml_pair(inner) + '\n';
    }
  }
  return head + sections;
}

}  // namespace troupe
