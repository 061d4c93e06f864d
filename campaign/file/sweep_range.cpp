#include "campaign/file/sweep_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/base/text.hpp"
#include "sim/random/math.hpp"
#include "sim/settings/fields.hpp"

namespace troupe {

bool SweepRange::is(const Value& value) {
  return value.is<Value::Table>() && (value.find_in_any_case("from") || value.find_in_any_case("to")) &&
         !value.find_in_any_case("name");
}

SweepRange::SweepRange(const Value& table) {
  Fields fields{table, "a range"};
  constexpr Bounds<double> any{-1e15, 1e15};
  constexpr double tolerance = 1e-9;
  from_ = fields.number("from", {}, any);
  to_ = fields.number("to", {}, any);
  step_ = fields.number("step", to_ < from_ ? -1 : 1, any);
  count_ = static_cast<double>(fields.integer("count", 2, {2}));
  is_counted_ = fields.has("count");
  is_logarithmic_ = fields.flag("log", false);
  fields.finish();
  if (is_counted_ && fields.has("step")) fields.refuse("count", "a range takes 'step' or 'count', not both");
  if (is_logarithmic_) {
    if (!is_counted_) fields.refuse("log", "'log' needs 'count', the number of values");
    if (std::min(from_, to_) < 1e-300) fields.refuse("log", "'log' needs 'from' and 'to' above 0");
    step_ = (portable_log(to_) - portable_log(from_)) / (count_ - 1);
  } else if (is_counted_) {
    step_ = (to_ - from_) / (count_ - 1);
  } else {
    if (step_ == 0 || (to_ - from_) / step_ < 0)
      fields.refuse("step", "this step never gets from 'from' to 'to'");
    const double steps = (to_ - from_) / step_;
    count_ = std::floor(steps + tolerance) + 1;
    // Without a step, 1e-12 to 1e-10 is as much a mistake as 0.1 to 1.
    if (!fields.has("step") && steps > 0 && (count_ == 1 || steps - (count_ - 1) > tolerance)) {
      fields.refuse("to",
                    fmt::format("steps of 1 do not get from {} to {}; give the range a 'step' or a 'count'",
                                from_, to_));
    }
  }
}

Value SweepRange::at(std::size_t index) const {
  const auto steps = static_cast<double>(index);
  double value = from_ + step_ * steps;
  if (is_counted_ && (index == 0 || steps == count_ - 1)) {
    value = index == 0 ? from_ : to_;
  } else if (is_logarithmic_) {
    value = *parse_number(fmt::format("{:.12g}", portable_exp(portable_log(from_) + step_ * steps)));
  } else if (value != std::floor(value)) {
    return std::abs(value) < std::abs(step_) * 1e-9 ? 0 : *parse_number(fmt::format("{:.14g}", value));
  }
  return value == std::floor(value) ? Value{static_cast<std::int64_t>(value)} : Value{value};
}

}  // namespace troupe
