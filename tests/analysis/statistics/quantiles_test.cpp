// The expected values come from NumPy's quantile and histogram.
#include "analysis/statistics/quantiles.hpp"

#include <catch2/catch.hpp>

#include <array>

namespace troupe {
namespace {

Quantiles quantiles_of(std::initializer_list<double> values) {
  Quantiles quantiles{8};
  for (const double value : values) quantiles.add(value);
  return quantiles;
}

TEST_CASE("quantiles and the histogram are exact up to the capacity") {
  Quantiles full = quantiles_of({12.1, 9.4, 15.2, 11.8, 10.3, 13.9, 8.7, 14.45});
  CHECK_THAT(full.at(std::array{0.0, 0.05, 0.25, 0.5, 0.95, 1.0}),
             Catch::Approx<double>({8.7, 8.945, 10.075, 11.95, 14.9375, 15.2}).epsilon(1e-12));
  const Histogram bins = full.histogram();
  CHECK(bins.start == 8.5);
  CHECK(bins.bin_width == 0.5);
  CHECK(bins.counts == std::vector<std::uint32_t>{1, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 1});
}

TEST_CASE("whole numbers stand in the middle of their bins, and equal values have none") {
  const Histogram bins = quantiles_of({3, 1, 3}).histogram();
  CHECK(bins.start == 0.5);
  CHECK(bins.counts == std::vector<std::uint32_t>{1, 0, 2});
  CHECK(quantiles_of({2, 2}).histogram().counts.empty());
}

TEST_CASE("past the capacity, quantiles follow both a trend and a period") {
  Quantiles trend{2048};
  Quantiles period{2048};
  for (int i = 0; i < 100'000; ++i) {
    trend.add(i);
    period.add(i % 64);
  }
  constexpr std::array quartiles{0.25, 0.5, 0.75};
  CHECK_THAT(trend.at(quartiles), Catch::Approx<double>({25'000, 50'000, 75'000}).margin(200));
  CHECK_THAT(period.at(quartiles), Catch::Approx<double>({15.5, 31.5, 47.5}).margin(3));
}

}  // namespace
}  // namespace troupe
