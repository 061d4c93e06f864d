#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/base/error.hpp"

namespace troupe {

/// A piece of TOML or JSON that remembers where it was written.
class Value {
 public:
  struct Entry;
  using List = std::vector<Value>;
  using Table = std::vector<Entry>;  ///< In the order written.

  Value();  ///< Null.
  Value(bool flag);
  Value(std::int64_t integer);
  template <std::integral Integer>
  Value(Integer integer) : Value(static_cast<std::int64_t>(integer)) {}
  Value(double number);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(List list);
  Value(Table table);
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  template <class Type>
  bool is() const {
    return std::holds_alternative<Type>(data_);
  }
  bool is_null() const { return is<std::monostate>(); }
  bool is_number() const { return is<std::int64_t>() || is<double>(); }
  bool is_finite_number() const;

  /// Each throws InputError at this value's place when the type is wrong. `name` is the key, for the message.
  bool flag(std::string_view name = {}) const;
  std::int64_t integer(std::string_view name = {}) const;  ///< Takes 1e6 too.
  double number(std::string_view name = {}) const;
  const std::string& text(std::string_view name = {}) const;
  const List& list(std::string_view name = {}) const;
  const Table& table(std::string_view name = {}) const;

  /// A list's items, or this value alone.
  List items() const;

  /// A table's entry by its exact key, or null if there is none.
  const Value* find(std::string_view key) const;
  /// The same in any letter case.
  const Entry* find_in_any_case(std::string_view key) const;
  /// Throws InputError if the entry is missing.
  const Value& at(std::string_view key) const;
  /// Adds or replaces a table's entry. A null value becomes a table first.
  void set(std::string_view key, Value value);
  /// The same, but it also replaces an entry whose key differs in letter case.
  void set_in_any_case(std::string_view key, Value value);
  void erase(std::string_view key);

  /// Text as it is, anything else as compact JSON.
  std::string display() const;

  /// Places are ignored, and 2 equals 2.0.
  bool operator==(const Value& other) const;

  /// Where its key was written.
  Place key_place() const { return header_line == 0 ? place : Place{place.file, header_line}; }

  Place place;
  std::uint32_t header_line = 0;  ///< For a cell of a CSV file, the line that names its column.
  /// A number as it was written, such as 2.0 or 1.10, where a program that gets it as text could tell.
  std::shared_ptr<const std::string> spelling;

 private:
  template <class Type>
  const Type& expect(std::string_view name, std::string_view wanted) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Table> data_;
};

struct Value::Entry {
  std::string key;
  Value value;
};

/// The most levels of lists and tables that a file may nest.
inline constexpr int max_nesting = 64;

/// Both throw InputError with the place and the cause. `file` names the text in messages.
Value parse_toml(std::string_view text, std::string_view file);
Value parse_json(std::string_view text, std::string_view file);

enum class JsonStyle {
  compact,
  canonical,  ///< Compact with sorted keys: equal values give equal bytes.
  pretty,     ///< Indented; a list or table of scalars that is short stays on one line.
};
std::string to_json(const Value& value, JsonStyle style = JsonStyle::compact);

/// Appends `text` in quotes, escaped for JSON. What is not UTF-8 becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

}  // namespace troupe
