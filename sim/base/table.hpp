#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/base/dates.hpp"
#include "sim/base/error.hpp"

namespace troupe {

class RowParser;

/// Reads UTF-8 text a row at a time, as people and spreadsheets save it: separated by commas, semicolons,
/// tabs or bars, with any line ends, a BOM, empty rows, and title rows above the header. Errors are
/// InputErrors.
///
///     Table table{text, "plan.csv"};
///     const std::size_t task = table.column("task");
///     while (table.next_row()) use(table.cell(task));
class Table {
 public:
  /// `text` must outlive the table. The header is the row with most of `likely_columns`, if any are given and
  /// found; otherwise the first that is as wide as most rows.
  Table(std::string_view text, std::string_view file, std::span<const std::string_view> likely_columns = {});
  ~Table();

  const std::vector<std::string>& header() const { return header_; }
  /// Ignores letter case, spaces, '_' and '-'. Refuses a name that two columns have.
  std::optional<std::size_t> find_column(std::string_view name) const;
  /// Like `find_column`, but a missing one is an error.
  std::size_t column(std::string_view name) const;

  /// Moves to the next row that is neither empty nor a repeat of the header. Refuses one that is too wide.
  bool next_row();

  /// Without the space around it. Empty if the row ends before it.
  std::string_view cell(std::size_t column) const;
  /// Nothing if the cell is not a number. A decimal comma and grouped digits are fine. Where "1,234" could be
  /// either, the other cells decide, and if they cannot it is an error.
  std::optional<double> try_number(std::size_t column) const;
  double number(std::size_t column) const;
  /// Whether some cells look like 0.5 and others like 64,32, which is then likelier a list than a number.
  /// Never with semicolons between the cells, as a spreadsheet saves those to make room for decimal commas.
  bool mixes_decimal_marks() const;
  /// Nothing if the cell is not a date. The other cells decide what 03/04/2025 means, or else it is an error.
  std::optional<Duration> try_timestamp(std::size_t column) const;

  /// The current row; the header before the first.
  Place place() const;
  /// Throws "file:line: column 'NAME' is 'CELL': cause".
  [[noreturn]] void fail(std::size_t column, std::string_view cause) const;

 private:
  /// Which decimal marks the cells show beyond doubt.
  struct Marks {
    bool point = false;
    bool comma = false;
  };

  std::unique_ptr<RowParser> parser_after_header() const;
  std::optional<double> number_with_comma(std::string_view text) const;
  Marks decimal_marks() const;
  DayOrder day_order() const;

  std::string_view text_;
  Place header_place_;
  std::size_t body_offset_ = 0;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::unique_ptr<RowParser> rows_;
  mutable std::optional<Marks> decimal_marks_;
  mutable std::optional<DayOrder> day_order_;
};

/// Appends `text` as one cell of a CSV file, in quotes if it needs them. An apostrophe goes before what a
/// spreadsheet would run as a formula.
void append_csv_cell(std::string& out, std::string_view text);
/// Takes that apostrophe off again.
std::string_view without_formula_guard(std::string_view cell);

}  // namespace troupe
