#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "campaign/store/packed_rows.hpp"
#include "sim/settings/value.hpp"

namespace troupe {

/// One column of a table in memory. Each value keeps its own type, in one word of 64 bits.
class FrameColumn {
 public:
  enum class Type : std::uint8_t {
    missing,
    flag,
    integer,
    unsigned_integer,  ///< Too large for `integer`.
    real,
    text,  ///< The word is a position in `objects`, as for `other`.
    other,
  };

  explicit FrameColumn(std::string column_name) : name(std::move(column_name)) {}

  /// Each drops what the column holds from `row` on. Rows that were skipped are missing, as is a Value that
  /// is not finite.
  void put(std::size_t row, const Value& value, std::size_t count = 1);
  void put_text(std::size_t row, const std::string& text, std::size_t count = 1);
  void put_json(std::size_t row, const std::string& json);
  void put_sequence(std::size_t row, Range range);
  void put_packed(std::size_t row, const PackedRows& packed, std::size_t column, std::size_t count);

  /// Makes it `rows` long, and gives its values one type where that changes none of them.
  void finish(std::size_t rows);

  std::string name;
  std::vector<Type> types;
  std::vector<std::uint64_t> words;
  Value::List objects;
  /// Once finished, the type of all values that are not missing; `other` if they differ. A `real` column has
  /// NaN for those.
  Type type = Type::missing;

 private:
  void put_words(std::size_t row, Type word_type, std::uint64_t word, std::size_t count);

  std::unordered_map<std::string, std::uint64_t> text_positions_;
};

/// A table in memory, for a data frame.
class Frame {
 public:
  /// Each makes the column if it is new. Labels tell what a row is of, and stand before the other columns.
  FrameColumn& label(const std::string& name) { return find_or_add(name, labels_); }
  FrameColumn& column(const std::string& name) { return find_or_add(name, others_); }
  void drop(const std::string& name);

  /// A label's parameters, such as "autoscaler.vms", come right after it.
  std::vector<FrameColumn> finish() &&;

  std::size_t rows = 0;

 private:
  FrameColumn& find_or_add(const std::string& name, std::vector<std::string>& order);

  std::unordered_map<std::string, FrameColumn> columns_;
  std::vector<std::string> labels_;
  std::vector<std::string> others_;
};

}  // namespace troupe
