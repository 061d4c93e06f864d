#include <array>
#include <cmath>
#include <set>

#include "sim/trace/formats.hpp"

namespace troupe {

Column::Column(const Table& table, std::initializer_list<std::string_view> names) : table_(table) {
  for (const std::string_view each : names) {
    if (!index_) index_ = table.find_column(each);
  }
}

std::string_view Column::text() const {
  const std::string_view cell = name();
  constexpr std::array blanks{"-", "Unknown", "None", "NA", "N/A", "#N/A", "null", "NaN", "NaT"};
  return std::ranges::any_of(blanks, [&](std::string_view blank) { return equal_ignoring_case(cell, blank); })
             ? ""
             : cell;
}

std::optional<double> Column::number() const {
  if (text().empty()) return std::nullopt;
  return table_.number(*index_);
}

std::optional<Duration> Column::moment() const {
  if (text().empty()) return std::nullopt;
  if (const auto number = table_.try_number(*index_)) {
    // As seconds, 1e11 would be in the year 5138; as milliseconds it is in 1973.
    if (*number >= 1e13 || *number <= -1e11) fail("too large for seconds or for milliseconds since 1970");
    if (*number >= 1e9 && text().find_first_of("eE") <= std::string_view{"1.23456"}.size())
      fail("a spreadsheet has rounded this time; save the column as whole numbers, from the original file");
    return Duration{std::llround(*number * (*number >= 1e11 ? 1e3 : 1e6))};
  }
  if (is_time_of_day()) {
    if (const auto clock = parse_duration(text())) return clock;
  }
  auto time = parse_timestamp(text());
  if (!time) time = ordered_date();
  if (!time) fail("expected seconds, or a time such as 2025-05-06T11:20:30");
  return time;
}

std::optional<Duration> Column::ordered_date() const {
  const auto is_date = [](std::string_view cell) {
    return std::ranges::any_of(date_orders,
                               [&](DateOrder order) { return parse_timestamp(cell, order).has_value(); });
  };
  if (!fitting_orders_) {
    std::vector<DateOrder> orders{date_orders.begin(), date_orders.end()};
    table_.for_each_cell([&](std::string_view cell) {
      if (cell.find(':') == std::string_view::npos || !is_date(cell)) return;
      std::erase_if(orders, [&](DateOrder order) { return !parse_timestamp(cell, order); });
    });
    fitting_orders_ = std::move(orders);
  }
  std::set<Duration> readings;
  for (const DateOrder order : *fitting_orders_) {
    if (const auto time = parse_timestamp(text(), order)) readings.insert(*time);
  }
  if (readings.size() == 1) return *readings.begin();
  if (!is_date(text())) return std::nullopt;
  fail(
      "this date is ambiguous, as the file does not show whether the year, the day or the month comes first; "
      "write dates as YYYY-MM-DD");
}

TaskStatus Column::outcome() const {
  if (text().empty()) return TaskStatus::done;
  const std::string word = " " + lower_case(text()) + " ";
  const auto is_among = [&](std::string_view words) { return words.find(word) != std::string_view::npos; };
  if (is_among(" ok done completed complete finished success succeeded ")) return TaskStatus::done;
  if (is_among(" cached skipped ")) return TaskStatus::cached;
  if (!is_among(" failed fail error aborted cancelled canceled killed timeout lost new submitted running ")) {
    fail("expected completed, failed or cached");
  }
  return TaskStatus::failed;
}

}  // namespace troupe
