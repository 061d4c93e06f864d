#include "campaign/file/sweep_csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "sim/base/table.hpp"
#include "sim/base/text.hpp"
#include "sim/settings/fields.hpp"

namespace troupe {
namespace {

/// `words` has a space on both sides of each.
bool is_one_of(std::string_view text, std::string_view words) {
  return words.find(" " + lower_case(text) + " ") != std::string_view::npos;
}

bool starts_with_digit(std::string_view text) { return text.find_first_of("0123456789") == 0; }

/// A program gets a cell as typed, unless the file has decimal commas and the cell is such a number.
std::optional<double> number_for_program(const Table& table, std::size_t column, const DecimalMark& mark) {
  const std::string_view text = table.cell(column);
  // "1.5,2" and "1,234.5" may be lists, and so may "128 256". Spreadsheets group digits with no-break spaces.
  const bool has_comma_last = text.find('.', text.find(',')) == std::string_view::npos;
  if (table.decimal_mark() == '.' || !has_comma_last ||
      text.find_first_not_of("0123456789.,+-eE\xC2\xA0\xE2\x80\xAF") != std::string_view::npos)
    return parse_number(text);
  const auto number = table.try_number(column);
  if (number && !mark.stated && text.find(',') == std::string_view::npos && std::ranges::count(text, '.') > 1)
    table.fail(column, fmt::format("that may be text, or the number {}; {}", *number, mark.advice));
  return number ? number : parse_number(text);
}

/// A number where the cell is one. Codes such as 007 stay text.
Value value_of_cell(const Table& table, std::size_t column, bool is_for_program, const DecimalMark& mark) {
  const std::string_view text = table.cell(column);
  if (is_one_of(text, " true false ")) return equal_ignoring_case(text, "true");
  if (text.starts_with('0') && starts_with_digit(text.substr(1))) return text;
  const auto number = is_for_program ? number_for_program(table, column, mark) : table.try_number(column);
  if (!number) return text;
  const bool is_whole = *number == std::floor(*number);
  const bool is_exact = std::abs(*number) < 0x1p53;
  // A double would change the last digits of a long whole number.
  if (!is_exact && text.find_first_not_of("-0123456789") == std::string_view::npos) return text;
  Value value = is_whole && is_exact ? Value{static_cast<std::int64_t>(*number)} : Value{*number};
  if (parse_number(text) == number) value.spelling = std::make_shared<const std::string>(text);
  return value;
}

/// Whether it is like 0,5 or 64,32.
bool looks_like_decimal_comma(const Value& value) {
  if (!value.is<std::string>() || value.text().find('.') != std::string::npos) return false;
  std::string text = value.text();
  std::ranges::replace(text, ',', '.');
  return text != value.text() && parse_number(text);
}

/// A program takes any key, so a first row that is no header would silently be lost, or shift the cells.
void check_header(const Table& table) {
  for (const std::string& name : table.header()) {
    const bool is_title = table.header().size() == 1 && name.find(' ') != std::string::npos;
    if (!is_title && !parse_number(name)) continue;
    throw InputError(
        table.place(),
        fmt::format("'{}' is no name for a key; start the file with a header that names each column",
                    printable(shortened(name, 80))));
  }
}

/// Finds rows that a spreadsheet holds besides its data, and that a program would take as any other.
class StrayRows {
 public:
  explicit StrayRows(const std::vector<SweepCsvColumn>& columns)
      : columns_(columns), tallies_(columns.size()) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      for (const Value& value : columns[column].values) {
        tallies_[column].numbers += value.is_number();
        tallies_[column].words += is_word(value);
        tallies_[column].hashes += starts_with_hash(value);
      }
    }
  }

  void refuse_any() {
    for (std::size_t row = 0; row < row_count(); ++row) {
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        const std::string_view kind = stray_kind(row, column);
        if (kind.empty()) continue;
        throw InputError(
            at(row, column).place,
            fmt::format("the row with '{}' looks like {}; delete it, or start its line with '# '. To "
                        "run it as a cell, write from_csv = {{ file = \"...\", every_row = true }}",
                        printable(shortened(at(row, column).text(), 80)), kind));
      }
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        if (at(row, column).is_number()) tallies_[column].sum_above += at(row, column).number();
      }
    }
  }

 private:
  struct ColumnTally {
    std::size_t numbers = 0;
    std::size_t words = 0;
    std::size_t hashes = 0;
    double sum_above = 0;
  };

  /// Text, other than what often stands in for a number.
  static bool is_word(const Value& value) {
    if (!value.is<std::string>() || value.text().empty()) return false;
    const std::string& text = value.text();
    return text.starts_with("1/") ||
           !(starts_with_digit(text) ||
             is_one_of(text, " none null auto default all off inf -inf nan na n/a "));
  }
  static bool starts_with_hash(const Value& value) {
    return value.is<std::string>() && value.text().starts_with('#');
  }

  std::size_t row_count() const { return columns_[0].values.size(); }
  const Value& at(std::size_t row, std::size_t column) const { return columns_[column].values[row]; }

  template <class Test>
  std::ptrdiff_t count_in_row(std::size_t row, Test test) const {
    return std::ranges::count_if(columns_,
                                 [&](const SweepCsvColumn& column) { return test(column.values[row]); });
  }

  bool sums_rows_above(std::size_t row) const {
    for (std::size_t column = 0; row > 1 && column < columns_.size(); ++column) {
      const double sum = tallies_[column].sum_above;
      if (at(row, column).is_number() && std::abs(at(row, column).number() - sum) < 1e-6 * std::abs(sum))
        return true;
    }
    return false;
  }

  /// What this cell shows its row to be, or nothing.
  std::string_view stray_kind(std::size_t row, std::size_t column) const {
    if (!is_word(at(row, column))) return {};
    const std::string_view text = at(row, column).text();
    const ColumnTally& tally = tallies_[column];
    const bool is_last = row > 0 && row + 1 == row_count();
    const bool is_among_numbers = tally.numbers > 0 && tally.words == 1;
    if (column == 0 && text.starts_with('#') && tally.hashes < row_count()) return "a comment";

    const std::string_view label = text.substr(0, text.find_first_of(" :("));
    const bool says_total =
        is_one_of(label, " total totals subtotal ") || equal_ignoring_case(text, "grand total");
    if (says_total || is_one_of(label, " sum summe gesamt average mean ")) {
      if ((says_total && is_last) || (row > 0 && is_among_numbers) || sums_rows_above(row)) return "a total";
    }
    if (row == 0 && is_among_numbers && count_in_row(row, std::mem_fn(&Value::is_number)) == 0)
      return "a row of units";
    const auto is_filled = [](const Value& value) { return value != Value{""}; };
    if (columns_.size() > 1 && (is_among_numbers || text.find(' ') != std::string_view::npos) &&
        count_in_row(row, is_filled) == 1) {
      return "a note";
    }
    return {};
  }

  const std::vector<SweepCsvColumn>& columns_;
  std::vector<ColumnTally> tallies_;
};

}  // namespace

std::vector<SweepCsvColumn> read_sweep_csv(const Value& source, bool is_for_program, Inputs& inputs,
                                           std::uint64_t most_rows) {
  Value options = source.is<Value::Table>() ? source : Value{Value::Table{{"file", source.text("from_csv")}}};
  options.place = source.place;
  Fields fields{std::move(options), "'from_csv'"};
  const std::string file = fields.text("file");
  constexpr std::array<std::string_view, 2> marks{".", ","};
  DecimalMark mark{.advice =
                       R"(give the decimal mark, as in from_csv = { file = "...", decimal = "," } or ".")"};
  if (fields.has("decimal")) mark.stated = marks[fields.choice("decimal", marks)][0];
  const bool runs_every_row = fields.flag("every_row", false);
  fields.finish();

  const std::string text = inputs.read(inputs.file(file, source.place));
  Table table{text, file, {}, mark};
  check_header(table);
  const Place header = table.place();
  std::vector<SweepCsvColumn> columns;
  for (const std::string& name : table.header()) columns.push_back({name, header});
  bool doubts_commas = !mark.stated;
  while (table.next_row() && columns[0].values.size() <= most_rows) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      // A first column with no name is the row number that pandas and R write.
      if (column > 0 && columns[column].name.empty() && !table.cell(column).empty())
        throw InputError(table.place(),
                         fmt::format("column {} has a value, but no name in the header", column + 1));
      Value& value = columns[column].values.emplace_back(value_of_cell(table, column, is_for_program, mark));
      value.place = table.place();
      value.header_line = header.line;
      if (doubts_commas && looks_like_decimal_comma(value)) {
        inputs.warn(fmt::format("{}: '{}' and cells like it stay as typed; if they are numbers, {}",
                                value.place.text(), value.text(), mark.advice));
        doubts_commas = false;
      }
    }
  }
  if (columns[0].values.empty()) throw InputError(Place::in(file), "there are no rows under the header");
  if (!runs_every_row) StrayRows{columns}.refuse_any();
  std::erase_if(columns, [](const SweepCsvColumn& column) { return column.name.empty(); });
  return columns;
}

}  // namespace troupe
