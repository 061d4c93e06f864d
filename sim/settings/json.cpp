#include <boost/nowide/utf/utf.hpp>
#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "sim/base/text.hpp"
#include "sim/settings/value.hpp"

namespace troupe {
namespace {

Value convert(simdjson::dom::element element, const Place& place) {
  Value value;
  if (element.is_object()) {
    Value::Table entries;
    for (const auto [key, child] : simdjson::dom::object{element}) {
      entries.push_back({std::string{key}, convert(child, place)});
    }
    value = std::move(entries);
  } else if (element.is_array()) {
    Value::List items;
    for (const auto child : simdjson::dom::array{element}) items.push_back(convert(child, place));
    value = std::move(items);
  } else if (element.is_string()) {
    value = std::string_view{element};
  } else if (element.is_int64()) {
    value = std::int64_t{element};
  } else if (element.is_number()) {
    value = double{element};
  } else if (element.is_bool()) {
    value = bool{element};
  }
  value.place = place;
  return value;
}

/// Throws simdjson_error at the first fault.
void read_through(simdjson::ondemand::value value, int depth) {
  using simdjson::ondemand::json_type;
  if (depth > max_nesting) throw simdjson::simdjson_error{simdjson::DEPTH_ERROR};
  switch (value.type().value()) {
    case json_type::object:
      for (auto member : value.get_object()) read_through(member.value(), depth + 1);
      break;
    case json_type::array:
      for (auto item : value.get_array()) read_through(item.value(), depth + 1);
      break;
    case json_type::string:
      value.get_string().value();
      break;
    case json_type::number:
      value.get_double().value();
      break;
    case json_type::boolean:
      value.get_bool().value();
      break;
    case json_type::null:
      if (!value.is_null()) throw simdjson::simdjson_error{simdjson::N_ATOM_ERROR};
  }
}

/// Only simdjson's other parser tells where it stopped, and not for every fault.
Place place_of_fault(std::string_view text, std::string_view file) {
  const simdjson::padded_string padded{text};
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  if (parser.iterate(padded).get(document)) return Place::in(file);
  try {
    read_through(document.get_value(), 0);
  } catch (const simdjson::simdjson_error&) {
    const char* fault = nullptr;
    if (!document.current_location().get(fault)) return Place::at_offset(file, text, fault - padded.data());
  }
  return Place::in(file);
}

bool is_container(const Value& value) { return value.is<Value::List>() || value.is<Value::Table>(); }

class JsonWriter {
 public:
  explicit JsonWriter(JsonStyle style) : style_(style) {}

  void write(const Value& value, int depth) {
    if (is_container(value)) {
      write_container(value, depth);
    } else if (value.is<std::string>()) {
      append_json_string(out, value.text());
    } else if (style_ == JsonStyle::compact && value.spelling && value.spelling->ends_with(".0")) {
      out += fmt::format("{:.1f}", value.number());
    } else if (value.is<std::int64_t>()) {
      out += std::to_string(value.integer());
    } else if (value.is<bool>()) {
      out += value.flag() ? "true" : "false";
    } else {
      out += value.is_finite_number() ? fmt::format("{}", value.number()) : "null";
    }
  }

  std::string out;

 private:
  struct Member {
    const std::string* key;
    const Value* value;
  };

  std::vector<Member> members_of(const Value& container) const {
    std::vector<Member> members;
    if (container.is<Value::List>()) {
      for (const Value& item : container.list()) members.push_back({nullptr, &item});
      return members;
    }
    for (const auto& entry : container.table()) members.push_back({&entry.key, &entry.value});
    if (style_ == JsonStyle::canonical) {
      std::ranges::sort(members, [](Member left, Member right) { return *left.key < *right.key; });
    }
    return members;
  }

  void write_container(const Value& container, int depth) {
    const std::vector<Member> members = members_of(container);
    const bool pretty = style_ == JsonStyle::pretty;
    const bool one_line =
        !pretty || (depth > 0 && members.size() <= 8 &&
                    std::ranges::none_of(members, [](Member member) { return is_container(*member.value); }));
    out += container.is<Value::List>() ? '[' : '{';
    for (const Member& member : members) {
      if (&member != members.data()) out += pretty && one_line ? ", " : ",";
      if (!one_line) new_line(depth + 1);
      if (member.key) {
        append_json_string(out, *member.key);
        out += pretty ? ": " : ":";
      }
      write(*member.value, depth + 1);
    }
    if (!one_line) new_line(depth);
    out += container.is<Value::List>() ? ']' : '}';
  }

  void new_line(int depth) { out.append("\n").append(2 * depth, ' '); }

  JsonStyle style_;
};

}  // namespace

Value parse_json(std::string_view text, std::string_view file) {
  text = utf8_text(text, file);
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), max_nesting + 1);
  if (!error) error = parser.parse(text.data(), text.size()).get(root);
  if (error)
    throw InputError(place_of_fault(text, file),
                     fmt::format("not valid JSON: {}", simdjson::error_message(error)));
  return convert(root, Place::in(file));
}

std::string to_json(const Value& value, JsonStyle style) {
  JsonWriter writer{style};
  writer.write(value, 0);
  return std::move(writer.out);
}

void append_json_string(std::string& out, std::string_view text) {
  using Utf8 = boost::nowide::utf::utf_traits<char>;
  out += '"';
  for (const char* next = text.begin(); next != text.end();) {
    const std::uint32_t code = Utf8::decode(next, text.end());
    if (code == '"' || code == '\\') out += '\\';
    if (code < 0x20) {
      out += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", code);
    } else {
      Utf8::encode(boost::nowide::utf::is_valid_codepoint(code) ? code : 0xfffd, std::back_inserter(out));
    }
  }
  out += '"';
}

}  // namespace troupe
