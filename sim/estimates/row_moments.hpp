#pragma once

#include <cstdint>

#include "sim/estimates/moments.hpp"

namespace troupe {

/// The moments of rows, of which one sample may have several. Those of a time series are not independent, so
/// the interval then comes from how the samples differ: it is the cluster-robust one.
class RowMoments {
 public:
  /// The rows of one sample must come together.
  void add(std::uint64_t sample, double value, double weight);
  /// For values that each are a whole sample's.
  void add(double value) { rows_.add(value); }

  const Moments& rows() const { return rows_; }
  /// The 95% interval of the rows' mean reaches this far each way.
  double half_width() const;
  /// How many samples or chunks have a row.
  std::uint64_t units() const { return samples_ > 0 ? samples_ : rows_.count(); }

 private:
  /// Over samples, of each one's total S of weighted values and its total weight W.
  struct Sums {
    void add(double sample_total, double sample_weight);

    double weight = 0;
    double total_squared = 0;
    double product = 0;
    double weight_squared = 0;
  };

  Moments rows_;
  double origin_ = 0;  ///< Values are summed about the first, as in `Moments`.
  std::uint64_t samples_ = 0;
  Sums earlier_;
  std::uint64_t sample_ = 0;  ///< The latest, which is not in `earlier_` yet.
  double total_ = 0;
  double weight_ = 0;
};

}  // namespace troupe
