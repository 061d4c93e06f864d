#pragma once

#include <optional>
#include <span>

#include "sim/trace/history.hpp"

namespace troupe {

struct JobTimes {
  std::optional<Timing> timing;  ///< In local time, which jumps by an hour in spring and in autumn.
  std::optional<Duration> elapsed;
};

/// Whether a job ran between 01:00 and 04:00 on a Sunday on which Europe, North America or Australia change
/// their clocks.
bool may_span_clock_change(const Timing& timing);

/// Puts all times on the clock that the first had. A change shows in a job whose start and end are an hour
/// further apart, or closer, than its elapsed time. `jobs` are in the order of their submission.
void undo_clock_changes(std::span<JobTimes> jobs);

}  // namespace troupe
