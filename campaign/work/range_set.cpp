#include "campaign/work/range_set.hpp"

#include <algorithm>

namespace troupe {

void RangeSet::add(Range range) {
  if (range.empty()) return;
  count_ += range.count() - count_in(range);
  intervals_.add(Interval{range.first, range.end});
}

void RangeSet::remove(Range range) {
  count_ -= count_in(range);
  intervals_.subtract(Interval{range.first, range.end});
}

Range RangeSet::run_from(std::uint64_t first) const {
  const auto found = intervals_.find(first);
  return {first, found == intervals_.end() ? first : found->upper()};
}

std::vector<Range> RangeSet::gaps(Range range) const {
  if (range.empty()) return {};
  std::vector<Range> gaps;
  for (auto [held, end] = intervals_.equal_range({range.first, range.end}); held != end; ++held) {
    if (held->lower() > range.first) gaps.push_back({range.first, held->lower()});
    range.first = held->upper();
  }
  if (!range.empty()) gaps.push_back(range);
  return gaps;
}

std::uint64_t RangeSet::count_in(Range range) const {
  if (range.empty()) return 0;
  std::uint64_t count = 0;
  for (auto held = intervals_.lower_bound({range.first, range.end});
       held != intervals_.end() && held->lower() < range.end; ++held) {
    count += std::min(held->upper(), range.end) - std::max(held->lower(), range.first);
  }
  return count;
}

}  // namespace troupe
