#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace troupe {

/// The mean, deviation and 95% interval of a run of values. The same values in the same order give the same
/// bits on any host. What too few values leave undefined is NaN.
class Moments {
 public:
  /// `value` is finite. `weight` is how many samples it speaks for.
  void add(double value, double weight = 1) {
    // Sums about the first value keep their precision when the spread is small beside the mean.
    if (count_++ == 0) origin_ = min_ = max_ = value;
    const double offset = value - origin_;
    weight_ += weight;
    sum_ += weight * offset;
    squares_ += weight * offset * offset;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  std::uint64_t count() const { return count_; }
  double mean() const;
  double deviation() const;  ///< Bessel-corrected.
  double standard_error() const;
  /// The 95% interval of the mean reaches this far each way.
  double half_width() const;
  double min() const { return min_; }
  double max() const { return max_; }

 private:
  std::uint64_t count_ = 0;
  double origin_ = 0;
  double weight_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double min_ = 0;
  double max_ = 0;
};

/// `weights` has one for each value, or is empty.
Moments moments_of(std::span<const double> values, std::span<const double> weights = {});

}  // namespace troupe
