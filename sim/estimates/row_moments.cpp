#include "sim/estimates/row_moments.hpp"

#include <cmath>
#include <utility>

#include "sim/estimates/distributions.hpp"

namespace troupe {

void RowMoments::Sums::add(double sample_total, double sample_weight) {
  weight += sample_weight;
  total_squared += sample_total * sample_total;
  product += sample_total * sample_weight;
  weight_squared += sample_weight * sample_weight;
}

void RowMoments::add(std::uint64_t sample, double value, double weight) {
  if (samples_ == 0) origin_ = value;
  if (samples_ == 0 || sample != sample_) {
    earlier_.add(std::exchange(total_, 0), std::exchange(weight_, 0));
    sample_ = sample;
    ++samples_;
  }
  total_ += weight * (value - origin_);
  weight_ += weight;
  rows_.add(value, weight);
}

double RowMoments::half_width() const {
  if (units() == rows_.count()) return rows_.half_width();
  if (samples_ < 2) return NAN;
  Sums all = earlier_;
  all.add(total_, weight_);
  const double mean = rows_.mean() - origin_;
  // The sum of (S - mean W) squared.
  const double spread =
      std::max(all.total_squared - 2 * mean * all.product + mean * mean * all.weight_squared, 0.0);
  const auto count = static_cast<double>(samples_);
  return t_95(samples_ - 1) * std::sqrt(spread * count / (count - 1)) / all.weight;
}

}  // namespace troupe
