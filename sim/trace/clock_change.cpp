#include "sim/trace/clock_change.hpp"

#include <algorithm>
#include <set>

namespace troupe {
namespace {

using namespace std::chrono_literals;

bool spans_jump(const JobTimes& job, Duration jump) {
  return job.timing && job.elapsed &&
         std::chrono::abs(job.timing->end - job.timing->start - *job.elapsed - jump) <= 2s;
}

/// Of the jobs that span such a jump, the one that ended first.
const JobTimes* first_to_span(std::span<const JobTimes> jobs, Duration jump) {
  const JobTimes* first = nullptr;
  for (const JobTimes& job : jobs) {
    if (spans_jump(job, jump) && (!first || job.timing->end < first->timing->end)) first = &job;
  }
  return first;
}

template <class Visit>
void for_each_moment(std::span<JobTimes> jobs, Visit visit) {
  for (JobTimes& job : jobs) {
    if (!job.timing) continue;
    for (const auto moment : {&Timing::ready, &Timing::start, &Timing::end}) visit(*job.timing.*moment);
  }
}

/// The skipped hour holds no times, so taking out such an hour keeps their order.
void undo_spring_change(std::span<JobTimes> jobs) {
  const JobTimes* witness = first_to_span(jobs, 1h);
  if (!witness) return;
  std::set<Duration, std::greater<>> moments;
  for_each_moment(jobs, [&](Duration moment) {
    if (moment >= witness->timing->start && moment <= witness->timing->end) moments.insert(moment);
  });
  const auto after =
      std::ranges::adjacent_find(moments, [](Duration late, Duration early) { return late - early >= 1h; });
  if (after == moments.end()) return;
  for_each_moment(jobs, [&](Duration& moment) {
    if (moment >= *after) moment -= 1h;
  });
}

/// A time in the repeated hour counts as the second one if its job was submitted after the witness.
void undo_autumn_change(std::span<JobTimes> jobs) {
  const JobTimes* witness = first_to_span(jobs, -1h);
  if (!witness) return;
  const Timing seen = *witness->timing;
  for (JobTimes& job : jobs) {
    if (spans_jump(job, -1h)) {
      job.timing->end += 1h;
      continue;
    }
    for_each_moment({&job, 1}, [&](Duration& moment) {
      if (moment >= seen.end && (moment > seen.start || &job > witness)) moment += 1h;
    });
  }
}

}  // namespace

bool may_span_clock_change(const Timing& timing) {
  using namespace std::chrono;
  const auto [first, last_moment] = std::minmax(timing.start, timing.end);
  const year_month_day date{sys_days{floor<days>(first)}};
  const year when = date.year();
  for (const sys_days sunday : std::initializer_list<sys_days>{
           when / March / Sunday[2], when / March / Sunday[last], when / April / Sunday[1],
           when / October / Sunday[1], when / October / Sunday[last], when / November / Sunday[1]}) {
    if (first < sunday.time_since_epoch() + 4h && last_moment >= sunday.time_since_epoch() + 1h) return true;
  }
  return false;
}

void undo_clock_changes(std::span<JobTimes> jobs) {
  undo_spring_change(jobs);
  undo_autumn_change(jobs);
}

}  // namespace troupe
