#include "sim/base/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "sim/base/table_rows.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t rows_searched_for_header = 60;
constexpr std::size_t bytes_searched_for_header = std::size_t{4} << 20;
constexpr std::size_t longest_shown = 200;
constexpr std::size_t longest_number = 100;

std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key,
                [](char letter) { return letter == ' ' || letter == '_' || letter == '-' || letter == '#'; });
  return key;
}

struct Row {
  std::vector<std::string> cells;
  std::uint32_t line = 0;
  std::size_t end_offset = 0;
};

/// One way to read the top of a file.
struct Layout {
  char separator = ',';
  Row header;
  std::size_t likely_columns = 0;  ///< How many of them the header has.
  std::size_t agreeing_rows = 0;   ///< How many rows have the usual width; 0 for a single column.

  auto merit() const { return std::tuple{likely_columns, agreeing_rows, header.cells.size()}; }
};

std::size_t count_likely(const Row& row, std::span<const std::string_view> likely_columns) {
  return std::ranges::count_if(likely_columns, [&](std::string_view name) {
    const std::string key = column_key(name);
    return std::ranges::any_of(row.cells, [&](const std::string& cell) { return column_key(cell) == key; });
  });
}

bool could_name_columns(const Row& row) {
  const auto is_name = [](const std::string& cell) { return !cell.empty() && !parse_number(cell); };
  return std::ranges::count_if(row.cells, is_name) >= 2 && !row.cells.front().starts_with("# ");
}

Layout try_layout(std::string_view text, char separator, std::span<const std::string_view> likely_columns) {
  std::vector<Row> rows;
  std::map<std::size_t, std::size_t> rows_by_width;
  RowParser parser{text.substr(0, bytes_searched_for_header), 0, 1, separator};
  while (rows.size() < rows_searched_for_header && parser.next()) {
    rows.push_back({{parser.cells().begin(), parser.cells().end()}, parser.line(), parser.end_offset()});
    if (parser.cells().size() > 1) ++rows_by_width[parser.cells().size()];
  }
  Layout layout{separator, rows.empty() ? Row{} : rows.front()};
  std::size_t usual_width = 1;
  std::size_t usual_rows = 0;
  for (const auto& [width, count] : rows_by_width) {
    if (count >= usual_rows) std::tie(usual_width, usual_rows) = std::pair{width, count};
  }
  // A title may have one separator in it. With more it is likelier a header whose rows are too wide.
  const auto wide = std::ranges::find_if(rows, [&](const Row& row) {
    return could_name_columns(row) && row.cells.size() >= std::min<std::size_t>(usual_width, 3);
  });
  // In a single column, a few cells may hold a separator.
  const bool is_table = wide == rows.begin() ||
                        (usual_rows > 1 && 2 * usual_rows > static_cast<std::size_t>(rows.end() - wide));
  if (wide != rows.end() && is_table) {
    layout.header = *wide;
    layout.agreeing_rows = usual_rows;
  }
  layout.likely_columns = count_likely(layout.header, likely_columns);
  for (const Row& row : rows) {
    if (const std::size_t count = count_likely(row, likely_columns); count > layout.likely_columns) {
      layout.header = row;
      layout.likely_columns = count;
    }
  }
  return layout;
}

/// Reads `text` with this decimal mark. Its digits may be grouped in threes by the other mark or by spaces.
std::optional<double> number_with_mark(std::string_view text, char mark) {
  if (text.size() > longest_number) return std::nullopt;
  std::string whole{text.substr(0, text.find(mark))};
  const std::string_view fraction = text.substr(whole.size());
  for (const std::string_view joint : {mark == '.' ? "," : ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF"}) {
    std::size_t end = whole.size();
    for (std::size_t at = 0; (at = whole.rfind(joint, end)) != std::string::npos; end = at) {
      if (at == 0 || at + joint.size() + 3 != end) return std::nullopt;
      whole.erase(at, joint.size());
    }
    const std::size_t sign = whole.starts_with('-') ? 1 : 0;
    if (end < whole.size() && (end - sign > 3 || whole[sign] == '0')) return std::nullopt;
  }
  return parse_number(fraction.empty() ? whole : whole.append(".").append(fraction.substr(1)));
}

bool looks_like_formula(std::string_view text) {
  return text.substr(0, 1).find_first_of("=+-@\t\r") == 0 && !parse_number(text);
}

}  // namespace

Table::Table(std::string_view text, std::string_view file, std::span<const std::string_view> likely_columns)
    : text_(utf8_text(text, file)) {
  Layout best = try_layout(text_, ',', likely_columns);
  for (const char separator : {'\t', ';', '|'}) {
    Layout layout = try_layout(text_, separator, likely_columns);
    if (layout.merit() > best.merit()) best = std::move(layout);
  }
  if (best.header.cells.empty()) throw InputError(Place::in(file), "the file is empty");
  separator_ = best.separator;
  header_ = std::move(best.header.cells);
  header_place_ = Place::in(file, best.header.line);
  body_offset_ = best.header.end_offset;
  rows_ = parser_after_header();
}

Table::~Table() = default;

std::unique_ptr<RowParser> Table::parser_after_header() const {
  return std::make_unique<RowParser>(text_, body_offset_, header_place_.line + 1, separator_);
}

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  std::optional<std::size_t> found;
  const std::string key = column_key(name);
  for (std::size_t column = 0; column < header_.size(); ++column) {
    if (column_key(header_[column]) != key) continue;
    if (found) throw InputError(header_place_, fmt::format("two columns are named '{}'", name));
    found = column;
  }
  return found;
}

std::size_t Table::column(std::string_view name) const {
  if (const auto found = find_column(name)) return *found;
  const std::string names = fmt::format("{}", fmt::join(header_, ", "));
  throw InputError(header_place_, fmt::format("there is no column '{}'; the header has: {}", name,
                                              printable(shortened(names, longest_shown))));
}

bool Table::next_row() {
  do {
    if (!rows_->next()) return false;
  } while (header_.size() > 1 && std::ranges::equal(rows_->cells(), header_));
  if (rows_->has_open_quote()) throw InputError(place(), "a double quote in this row is never closed");
  if (rows_->cells().size() > header_.size()) {
    throw InputError(
        place(),
        fmt::format("this row has {} cells, but the header in line {} has {}; put a cell that "
                    "holds '{}' in double quotes",
                    rows_->cells().size(), header_place_.line, header_.size(), printable({&separator_, 1})));
  }
  return true;
}

std::string_view Table::cell(std::size_t column) const {
  return column < rows_->cells().size() ? std::string_view{rows_->cells()[column]} : std::string_view{};
}

std::optional<double> Table::number_with_comma(std::string_view text) const {
  // Only spreadsheets that write a decimal comma group digits with a point, and those avoid the comma between
  // cells. So here 1.234 is a fraction, and 192.168.100.200 no number.
  const bool has_only_points =
      text.find('.') != std::string_view::npos && text.find(',') == std::string_view::npos;
  return separator_ == ',' && has_only_points ? std::nullopt : number_with_mark(text, ',');
}

Table::Marks Table::decimal_marks() const {
  if (decimal_marks_) return *decimal_marks_;
  Marks marks;
  for (const auto rows = parser_after_header(); rows->next();) {
    for (const std::string& text : rows->cells()) {
      const bool by_point = number_with_mark(text, '.').has_value();
      const bool by_comma = number_with_comma(text).has_value();
      marks.point |= by_point && !by_comma;
      marks.comma |= by_comma && !by_point;
    }
  }
  return decimal_marks_.emplace(marks);
}

bool Table::mixes_decimal_marks() const {
  return separator_ != ';' && decimal_marks().point && decimal_marks().comma;
}

std::optional<double> Table::try_number(std::size_t column) const {
  const std::string_view text = cell(column);
  const auto plain = parse_number(text);
  if (plain && (text.size() < 5 || text[text.size() - 4] != '.')) return plain;
  const auto by_point = number_with_mark(text, '.');
  const auto by_comma = number_with_comma(text);
  if (!by_point || !by_comma || by_point == by_comma) return by_point ? by_point : by_comma;
  const Marks marks = decimal_marks();
  if (marks.point == marks.comma && (!plain || separator_ == ';')) {
    fail(column,
         fmt::format("that may be {} or {}; write one number in the file with other than three decimals, or "
                     "all without grouping",
                     *by_point, *by_comma));
  }
  return marks.comma && !marks.point ? by_comma : by_point;
}

double Table::number(std::size_t column) const {
  const auto value = try_number(column);
  if (!value) fail(column, "expected a number");
  return *value;
}

DayOrder Table::day_order() const {
  if (day_order_) return *day_order_;
  bool day_first = false;
  bool month_first = false;
  for (const auto rows = parser_after_header(); rows->next();) {
    for (const std::string_view text : rows->cells()) {
      const std::size_t joint = text.find_first_of("/-");
      if (joint > 2) continue;
      const auto first = parse_number(text.substr(0, joint));
      const auto second = parse_number(text.substr(joint + 1, 2));
      if (!day_first && first > 12) day_first = parse_timestamp(text, DayOrder::day_first).has_value();
      if (!month_first && second > 12) month_first = parse_timestamp(text, DayOrder::month_first).has_value();
    }
  }
  if (day_first == month_first) return day_order_.emplace(DayOrder::unknown);
  return day_order_.emplace(day_first ? DayOrder::day_first : DayOrder::month_first);
}

std::optional<Duration> Table::try_timestamp(std::size_t column) const {
  const std::string_view text = cell(column);
  const DayOrder order = text.find_first_of("/-") <= 2 ? day_order() : DayOrder::unknown;
  const auto time = parse_timestamp(text, order);
  if (!time && order == DayOrder::unknown && parse_timestamp(text, DayOrder::day_first)) {
    fail(column,
         "nothing in the file shows whether the day or the month comes first; write dates as YYYY-MM-DD");
  }
  return time;
}

Place Table::place() const {
  return rows_->line() == 0 ? header_place_ : Place{header_place_.file, rows_->line()};
}

void Table::fail(std::size_t column, std::string_view cause) const {
  const std::string_view text = cell(column);
  throw InputError(
      place(),
      fmt::format("column '{}' is {}: {}", printable(header_[column]),
                  text.empty() ? "empty" : "'" + printable(shortened(text, longest_shown)) + "'", cause));
}

void append_csv_cell(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out.append(looks_like_formula(text) ? "'" : "").append(text);
  const auto needs_quotes = [](char c) {
    return c == '"' || c == ',' || c == ';' || c == '\t' || c == '\r' || c == '\n';
  };
  if (std::ranges::none_of(text, needs_quotes)) return;
  const std::string cell = out.substr(start);
  out.resize(start + csv_write(nullptr, 0, cell.data(), cell.size()));
  csv_write(out.data() + start, out.size() - start, cell.data(), cell.size());
}

std::string_view without_formula_guard(std::string_view cell) {
  return cell.starts_with('\'') && looks_like_formula(cell.substr(1)) ? cell.substr(1) : cell;
}

}  // namespace troupe
