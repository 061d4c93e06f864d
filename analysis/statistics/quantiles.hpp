#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace troupe {

struct Histogram {
  double start = 0;
  double bin_width = 0;
  std::vector<std::uint32_t> counts;
};

/// Quantiles in bounded memory: exact up to `capacity` values. Past that it keeps one value from each stretch
/// of 2, 4, 8, … values, picked by a hash of its position, so the result depends only on the values' order.
class Quantiles {
 public:
  /// `capacity` is even.
  explicit Quantiles(std::size_t capacity) : capacity_(capacity) {}

  void add(double value) {
    if (seen_++ == next_kept_) keep(value);
  }

  /// The quantile at each of the ascending `shares`, interpolated as NumPy and R do by default. There must
  /// be a value. Call it once, after the last `add`.
  std::vector<double> at(std::span<const double> shares);

  /// Of the values kept, in up to 25 bins of a round width. Empty if they are all equal.
  Histogram histogram() const;

 private:
  void keep(double value);

  std::size_t capacity_;
  std::vector<double> kept_;
  std::uint64_t seen_ = 0;
  std::uint64_t next_kept_ = 0;
  std::uint64_t stretch_ = 1;
};

}  // namespace troupe
