#include <fmt/core.h>
#include <simdjson.h>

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

}  // namespace troupe
