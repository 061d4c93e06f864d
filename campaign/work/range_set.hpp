#pragma once

#include <boost/icl/interval_set.hpp>

#include <cstdint>
#include <vector>

#include "campaign/work/job.hpp"

namespace troupe {

/// A set of sample numbers, held as disjoint ranges that do not touch.
class RangeSet {
 public:
  void add(Range range);
  void remove(Range range);

  bool empty() const { return count_ == 0; }
  std::uint64_t count() const { return count_; }
  bool contains(Range range) const { return run_from(range.first).end >= range.end; }

  /// The lowest range; the set must not be empty.
  Range front() const { return {intervals_.begin()->lower(), intervals_.begin()->upper()}; }
  /// The members from `first` up to the next gap. Empty if `first` is not one.
  Range run_from(std::uint64_t first) const;
  /// The parts of `range` that are not in the set, in order.
  std::vector<Range> gaps(Range range) const;
  std::uint64_t count_in(Range range) const;

 private:
  using Interval = boost::icl::right_open_interval<std::uint64_t>;

  boost::icl::interval_set<std::uint64_t, std::less, Interval> intervals_;
  std::uint64_t count_ = 0;  ///< Boost would visit every interval to count.
};

}  // namespace troupe
