#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "sim/base/time.hpp"

namespace troupe {

/// A date that can be read in one way only, with or without a time of day, as the time since 1970 began in
/// UTC: ISO 8601, "6.5.2025 11:20", or one with the month's name. A time without a zone counts as UTC.
std::optional<Duration> parse_timestamp(std::string_view text);

enum class DateOrder { day_first, month_first, year_first };
inline constexpr std::array date_orders{DateOrder::day_first, DateOrder::month_first, DateOrder::year_first};

/// The same for a date whose meaning depends on its order, such as 03/04/2025 or 25-05-06.
std::optional<Duration> parse_timestamp(std::string_view text, DateOrder order);

/// "2025-05-06T11:20:30Z", to the whole second.
std::string timestamp_text(Duration since_epoch);

}  // namespace troupe
