#include "sim/estimates/moments.hpp"

#include <cmath>

#include "sim/estimates/distributions.hpp"

namespace troupe {

double Moments::mean() const { return count_ == 0 ? NAN : origin_ + sum_ / weight_; }

double Moments::deviation() const {
  if (count_ < 2) return NAN;
  const auto count = static_cast<double>(count_);
  const double spread = std::max(squares_ - sum_ * sum_ / weight_, 0.0);
  return std::sqrt(spread / (weight_ / count) / (count - 1));
}

double Moments::standard_error() const { return deviation() / std::sqrt(static_cast<double>(count_)); }

double Moments::half_width() const { return count_ < 2 ? NAN : t_95(count_ - 1) * standard_error(); }

Moments moments_of(std::span<const double> values, std::span<const double> weights) {
  Moments moments;
  for (std::size_t i = 0; i < values.size(); ++i) moments.add(values[i], weights.empty() ? 1 : weights[i]);
  return moments;
}

}  // namespace troupe
