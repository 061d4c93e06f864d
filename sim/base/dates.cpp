#include "sim/base/dates.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

/// Formats for strptime, in which a space matches any white space, or none.
using DateFormats = std::initializer_list<const char*>;

/// strptime knows no fractions, so this cuts ".25" out of "11:20:30.25".
Duration take_fraction(std::string& text) {
  const std::size_t mark = text.find_first_of(".,", text.find(':'));
  if (mark == std::string::npos || text.find(':') + 6 != mark) return {};
  const std::string digits = text.substr(mark + 1, text.find_first_not_of("0123456789", mark + 1) - mark - 1);
  text.erase(mark, digits.size() + 1);
  return from_seconds(parse_number("0." + digits).value_or(0));
}

std::optional<Duration> parse_with(std::string_view written, DateFormats days) {
  using namespace std::chrono;
  std::string text{trim(written)};
  const Duration fraction = take_fraction(text);
  for (const char* format : days) {
    std::tm date{};
    const char* rest = strptime(text.c_str(), format, &date);
    const year_month_day day = year{date.tm_year + 1900} / (date.tm_mon + 1) / date.tm_mday;
    // %Y also takes fewer than four digits, and would read 25/05/06 as the year 25.
    if (!rest || date.tm_year < 0 || !day.ok()) continue;
    if (*rest == 'T' || *rest == ',') {
      ++rest;
    } else if (*rest != ' ' && *rest != '\0') {
      continue;
    }
    for (const char* clock : {" %T", " %T %z", " %T UTC", " %T GMT", " %I:%M:%S %p", " %R", " %R %z",
                              " %I:%M %p", "%H%M%S", "%H%M%S%z", ""}) {
      std::tm time = date;
      if (strptime(rest, clock, &time) != text.data() + text.size()) continue;
      return sys_days{day}.time_since_epoch() + hours{time.tm_hour} + minutes{time.tm_min} +
             seconds{time.tm_sec - time.tm_gmtoff} + fraction;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_timestamp(std::string_view text) {
  return parse_with(
      text, {"%Y-%m-%d", "%a %b %d %T %Y", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d %b %Y",
             "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a, %b %d, %Y"});
}

std::optional<Duration> parse_timestamp(std::string_view text, DateOrder order) {
  if (order == DateOrder::year_first) return parse_with(text, {"%y/%m/%d", "%y-%m-%d"});
  if (order == DateOrder::month_first)
    return parse_with(text, {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"});
  return parse_with(text, {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y"});
}

std::string timestamp_text(Duration since_epoch) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::floor<std::chrono::seconds>(since_epoch).count()));
}

}  // namespace troupe
