#pragma once

#include <string>
#include <string_view>

#include "sim/settings/value.hpp"

namespace troupe {

/// The white space inside a list or an object.
struct JsonSpacing {
  std::string_view before_first = {};
  std::string_view after_comma = {};
  std::string_view after_colon = {};
};

/// Appends one JSON list or object to a string, piece by piece. All JSON that Troupe writes goes through it.
///
/// RapidJSON's writer would change the ids of cells, which hash these bytes: it spells 13 of the 32 control
/// characters otherwise, and a quarter of random doubles.
class JsonWriter {
 public:
  static JsonWriter list(std::string& out, JsonSpacing spacing = {}) { return {out, "[]", spacing}; }
  static JsonWriter object(std::string& out, JsonSpacing spacing = {}) { return {out, "{}", spacing}; }

  /// Each begins a list's item or an object's member, and returns the string to append its value to.
  std::string& item();
  std::string& member(std::string_view key);

  /// Each adds a whole item or member, as compact JSON.
  void add(const Value& value);
  void add(std::string_view key, const Value& value);

  bool empty() const { return empty_; }
  void close(std::string_view space_before = {}) { out_.append(space_before) += closing_; }

 private:
  JsonWriter(std::string& out, std::string_view brackets, JsonSpacing spacing)
      : out_(out += brackets[0]), closing_(brackets[1]), spacing_(spacing) {}

  std::string& out_;
  char closing_;
  JsonSpacing spacing_;
  bool empty_ = true;
};

}  // namespace troupe
