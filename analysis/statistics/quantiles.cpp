#include "analysis/statistics/quantiles.hpp"

#include <algorithm>
#include <cmath>

#include "campaign/work/digest.hpp"

namespace troupe {
namespace {

/// A fixed offset would meet the same phase of periodic values every time.
std::uint64_t pick(std::uint64_t position, std::uint64_t choices) {
  if (choices == 1) return 0;
  return Digest::of({reinterpret_cast<const char*>(&position), sizeof position}).low % choices;
}

}  // namespace

void Quantiles::keep(double value) {
  if (kept_.size() == capacity_) {
    for (std::size_t i = 0; i < capacity_ / 2; ++i) kept_[i] = kept_[2 * i + pick(seen_ + i, 2)];
    kept_.resize(capacity_ / 2);
    stretch_ *= 2;
  }
  if (kept_.empty()) kept_.reserve(32);
  kept_.push_back(value);
  const std::uint64_t next_stretch = kept_.size() * stretch_;
  next_kept_ = next_stretch + pick(next_stretch, stretch_);
}

std::vector<double> Quantiles::at(std::span<const double> shares) {
  std::vector<double> quantiles;
  quantiles.reserve(shares.size());
  auto unordered = kept_.begin();
  for (const double share : shares) {
    const double position = share * static_cast<double>(kept_.size() - 1);
    const auto index = static_cast<std::ptrdiff_t>(position);
    const auto below = kept_.begin() + index;
    std::nth_element(unordered, below, kept_.end());
    unordered = below;
    const double fraction = position - static_cast<double>(index);
    const double above = fraction == 0 ? *below : *std::min_element(below + 1, kept_.end());
    quantiles.push_back(*below + fraction * (above - *below));
  }
  return quantiles;
}

Histogram Quantiles::histogram() const {
  const auto [low, high] = std::ranges::minmax(kept_);
  const double narrowest = (high - low) / 23;
  if (!std::isnormal(narrowest)) return {};
  double width = std::pow(10, std::floor(std::log10(narrowest)));
  width *= narrowest <= 2 * width ? 2 : narrowest <= 5 * width ? 5 : 10;
  // Whole numbers stand in the middle of their bins.
  const bool is_whole = std::ranges::all_of(kept_, [](double value) { return value == std::floor(value); });
  if (is_whole) width = std::max(width, 1.0);
  Histogram histogram{std::floor(low / width) * width - (is_whole ? 0.5 : 0), width};
  for (const double value : kept_) {
    const auto bin = static_cast<std::size_t>(std::clamp((value - histogram.start) / width, 0.0, 24.0));
    histogram.counts.resize(std::max(histogram.counts.size(), bin + 1));
    ++histogram.counts[bin];
  }
  return histogram;
}

}  // namespace troupe
