#include "sim/base/dates.hpp"

#include <date/date.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

/// Formats for date::from_stream, in which a space matches any white space, or none.
std::vector<std::string> formats_for(bool day_first) {
  std::vector<std::string> formats{"%Y-%m-%dT%R", "%Y%m%dT%H%M", "%a %b %d %R %Y"};
  for (const std::string year : {"%Y", "%y"}) {
    std::vector<std::string> days{"%d.%m.", "%d %b ",     "%d-%b-",     "%b %d, ",
                                  "%b %d ", "%a, %d %b ", "%a, %b %d, "};
    days.insert(days.end(), {day_first ? "%d/%m/" : "%m/%d/", day_first ? "%d-%m-" : "%m-%d-"});
    for (std::string& day : days) day += year;
    if (year == "%Y") days.insert(days.begin(), {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"});
    for (const std::string& day : days) {
      for (const char* clock : {" %R", " %I:%M %p", ", %R", ", %I:%M %p", ""}) {
        formats.push_back(day + clock);
      }
    }
  }
  return formats;
}

/// What follows the time: nothing, "Z", "UTC", "+02:00", "+0200" or "+02".
std::optional<std::chrono::minutes> zone_offset(std::string_view text) {
  text = trim(text);
  if (text.empty() || equal_ignoring_case(text, "z") || text == "UTC" || text == "GMT")
    return std::chrono::minutes{};
  std::string digits{text.substr(1)};
  std::erase(digits, ':');
  if (digits.size() == 2) digits += "00";
  if ((text[0] != '+' && text[0] != '-') || digits.size() != 4 ||
      digits.find_first_not_of("0123456789") < 4) {
    return std::nullopt;
  }
  const int number = std::stoi(digits);
  return std::chrono::minutes{(number / 100 * 60 + number % 100) * (text[0] == '-' ? -1 : 1)};
}

class TimestampParser {
 public:
  explicit TimestampParser(bool day_first) : formats_(formats_for(day_first)) {
    stream_.imbue(std::locale::classic());
  }

  /// A file keeps to one spelling, so the format that last matched is tried first.
  std::optional<Duration> parse(const std::string& text) {
    for (std::size_t tried = 0; tried < formats_.size(); ++tried) {
      if (const auto time = parse_as(text, formats_[latest_])) return time;
      latest_ = (latest_ + 1) % formats_.size();
    }
    return std::nullopt;
  }

 private:
  std::optional<Duration> parse_as(const std::string& text, const std::string& format) {
    stream_.clear();
    stream_.str(text);
    date::fields<std::chrono::seconds> fields;
    if (!date::from_stream(stream_, format.c_str(), fields)) return std::nullopt;
    // %Y also takes fewer than four digits, and would read 25/05/06 as the year 25.
    if (!fields.ymd.ok() || fields.ymd.year() < date::year{1900} || !fields.tod.in_conventional_range()) {
      return std::nullopt;
    }
    const auto unread = static_cast<std::size_t>(std::max<std::streamsize>(stream_.rdbuf()->in_avail(), 0));
    const auto offset = zone_offset(std::string_view{text}.substr(text.size() - unread));
    if (!offset || (!fields.has_tod && unread > 0)) return std::nullopt;
    return date::sys_days{fields.ymd}.time_since_epoch() + fields.tod.to_duration() - *offset;
  }

  std::vector<std::string> formats_;
  std::size_t latest_ = 0;
  std::istringstream stream_;
};

/// Cuts the seconds out of a time of day, since the library's %S uses an unset value when it fails to match.
std::optional<Duration> take_seconds(std::string& text) {
  const bool is_compact = text.find_first_not_of("0123456789") == 8 && text[8] == 'T' && text.size() >= 15;
  const std::size_t cut = is_compact ? 13 : std::min(text.find(':'), text.size()) + 3;
  if (cut >= text.size() || (!is_compact && text[cut] != ':')) return Duration{};
  const std::size_t first = is_compact ? cut : cut + 1;
  std::string digits = text.substr(first, text.find_first_not_of("0123456789.,", first) - first);
  text.erase(cut, first - cut + digits.size());
  std::ranges::replace(digits, ',', '.');
  const auto seconds = parse_number(digits);
  return seconds && *seconds < 61 ? std::optional{from_seconds(*seconds)} : std::nullopt;
}

std::optional<Duration> parse_to_minute(const std::string& text, DayOrder order) {
  thread_local TimestampParser day_first{true};
  thread_local TimestampParser month_first{false};
  if (order == DayOrder::month_first) return month_first.parse(text);
  const auto time = day_first.parse(text);
  const bool order_matters = text.find_first_of("/-") <= 2;
  if (order == DayOrder::day_first || !order_matters) return time;
  const auto other = month_first.parse(text);
  if (time && other && time != other) return std::nullopt;
  return time ? time : other;
}

}  // namespace

std::optional<Duration> parse_timestamp(std::string_view text, DayOrder order) {
  std::string rest{trim(text)};
  if (rest.size() < 6 || rest.size() > 64) return std::nullopt;
  const auto seconds = take_seconds(rest);
  const auto minute = parse_to_minute(rest, order);
  return seconds && minute ? std::optional{*minute + *seconds} : std::nullopt;
}

std::string timestamp_text(Duration since_epoch) {
  return date::format("%FT%TZ", date::sys_seconds{std::chrono::floor<std::chrono::seconds>(since_epoch)});
}

}  // namespace troupe
