#include "analysis/frames/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "analysis/results/rows.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

using Type = FrameColumn::Type;

template <class Number>
bool read_whole_text(const std::string& text, Number& number) {
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc{} && result.ptr == end;
}

Type common_type(const std::vector<Type>& types, const std::vector<std::uint64_t>& words) {
  const auto bit = [](Type type) { return 1U << static_cast<unsigned>(type); };
  unsigned present = 0;
  for (const Type type : types) present |= bit(type);
  present &= ~bit(Type::missing);
  if (present == 0) return Type::real;
  if (std::has_single_bit(present)) return static_cast<Type>(std::countr_zero(present));

  const auto integers_lie_in = [&](std::int64_t least, std::int64_t most) {
    for (std::size_t row = 0; row < types.size(); ++row) {
      const auto integer = static_cast<std::int64_t>(words[row]);
      if (types[row] == Type::integer && (integer < least || integer > most)) return false;
    }
    return true;
  };
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  if (present == (bit(Type::integer) | bit(Type::real)) && integers_lie_in(-exact, exact)) return Type::real;
  if (present == (bit(Type::integer) | bit(Type::unsigned_integer)) && integers_lie_in(0, INT64_MAX))
    return Type::unsigned_integer;
  return Type::other;
}

}  // namespace

void FrameColumn::put_words(std::size_t row, Type word_type, std::uint64_t word, std::size_t count) {
  types.resize(row);
  words.resize(row);
  types.insert(types.end(), count, word_type);
  words.insert(words.end(), count, word);
}

void FrameColumn::put(std::size_t row, const Value& value, std::size_t count) {
  if (value.is_null() || (value.is<double>() && !value.is_finite_number()))
    return put_words(row, Type::missing, 0, count);
  if (value.is<bool>()) return put_words(row, Type::flag, value.flag() ? 1 : 0, count);
  if (value.is<std::int64_t>()) return put_words(row, Type::integer, value.integer(), count);
  if (value.is<std::string>()) return put_text(row, value.text(), count);
  if (value.is<double>())
    return put_words(row, Type::real, std::bit_cast<std::uint64_t>(value.number()), count);
  put_words(row, Type::other, objects.size(), count);
  objects.push_back(value);
}

void FrameColumn::put_text(std::size_t row, const std::string& text, std::size_t count) {
  const auto [found, is_new] = text_positions_.try_emplace(text, objects.size());
  if (is_new) objects.emplace_back(text);
  put_words(row, Type::text, found->second, count);
}

void FrameColumn::put_json(std::size_t row, const std::string& json) {
  if (std::int64_t integer = 0; read_whole_text(json, integer))
    return put_words(row, Type::integer, integer, 1);
  if (std::uint64_t large = 0; read_whole_text(json, large))
    return put_words(row, Type::unsigned_integer, large, 1);
  if (double real = 0; read_whole_text(json, real))
    return put_words(row, Type::real, std::bit_cast<std::uint64_t>(real), 1);
  if (json == "true" || json == "false") return put(row, json == "true");
  put(row, json == "null" ? Value{} : parse_json(json, "a stored row"));
}

void FrameColumn::put_sequence(std::size_t row, Range range) {
  put_words(row, Type::integer, 0, range.count());
  for (std::uint64_t i = 0; i < range.count(); ++i) words[row + i] = range.first + i;
}

void FrameColumn::put_packed(std::size_t row, const PackedRows& packed, std::size_t column,
                             std::size_t count) {
  put_words(row, Type::real, 0, count);
  for (std::size_t i = 0; i < count; ++i) words[row + i] = std::bit_cast<std::uint64_t>(packed.at(i, column));
}

void FrameColumn::finish(std::size_t rows) {
  types.resize(rows);
  words.resize(rows);
  text_positions_ = {};
  type = common_type(types, words);
  for (std::size_t row = 0; row < rows && type == Type::real; ++row) {
    if (types[row] == Type::real) continue;
    const double real = types[row] == Type::missing
                            ? double{NAN}
                            : static_cast<double>(static_cast<std::int64_t>(words[row]));
    words[row] = std::bit_cast<std::uint64_t>(real);
    types[row] = Type::real;
  }
}

FrameColumn& Frame::find_or_add(const std::string& name, std::vector<std::string>& order) {
  const auto [found, is_new] = columns_.try_emplace(name, name);
  if (is_new) order.push_back(name);
  if (columns_.size() > max_csv_columns) {
    throw InputError(
        fmt::format("the rows have more than {} different keys, too many for a frame; use `troupe results "
                    "--format jsonl`",
                    count_text(max_csv_columns)));
  }
  return found->second;
}

void Frame::drop(const std::string& name) {
  if (std::erase(others_, name) > 0) columns_.erase(name);
}

std::vector<FrameColumn> Frame::finish() && {
  const auto owner = [](const std::string& name) { return name.substr(0, name.find('.')); };
  std::unordered_map<std::string, std::size_t> places;
  for (const std::string& name : labels_) places.try_emplace(owner(name), places.size());
  std::ranges::stable_sort(labels_, {}, [&](const std::string& name) { return places.at(owner(name)); });

  std::vector<FrameColumn> finished;
  for (const auto* order : {&labels_, &others_}) {
    for (const std::string& name : *order) finished.emplace_back(std::move(columns_.at(name))).finish(rows);
  }
  return finished;
}

}  // namespace troupe
