// The expected values come from SciPy's t.ppf, norm.sf and sem, and NumPy's std and average.
#include <catch2/catch.hpp>

#include <cmath>

#include "sim/estimates/distributions.hpp"
#include "sim/estimates/row_moments.hpp"

namespace troupe {
namespace {

const std::vector<double> readings{12.1, 9.4, 15.2, 11.8, 10.3, 13.9, 8.7, 14.45};

Approx close_to(double expected) { return Approx(expected).epsilon(1e-8); }

TEST_CASE("Student's t and the normal tail agree with SciPy") {
  CHECK(t_95(1) == close_to(12.706204736));
  CHECK(t_95(9) == close_to(2.262157163));
  // The method changes between these two.
  CHECK(t_95(999) == close_to(1.962341461));
  CHECK(t_95(1000) == close_to(1.962339081));
  CHECK(t_95(1'000'000) == close_to(1.959966357));
  CHECK(welch_t_95(4.5) == close_to(2.658912347));
  CHECK(normal_tail(-1) == close_to(0.8413447461));
  CHECK(normal_tail(8) == close_to(6.220960574e-16));
}

TEST_CASE("moments agree with SciPy") {
  const Moments plain = moments_of(readings);
  CHECK(plain.mean() == close_to(11.98125));
  CHECK(plain.deviation() == close_to(2.403559488));
  CHECK(plain.standard_error() == close_to(0.8497866066));
  CHECK(plain.half_width() == close_to(2.009426018));
  CHECK(plain.min() == 8.7);
  CHECK(plain.max() == 15.2);
  CHECK(moments_of(readings, std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8}).mean() == close_to(12.08611111));
  CHECK(moments_of(readings, std::vector<double>(8, 1000)).half_width() == close_to(2.009426018));
}

TEST_CASE("moments keep a small spread beside a large mean") {
  CHECK(moments_of(std::vector{1e15 + 1, 1e15 + 2, 1e15 + 3}).deviation() == 1);
}

TEST_CASE("what too few values leave undefined is NaN") {
  Moments few;
  CHECK(std::isnan(few.mean()));
  few.add(3);
  CHECK(few.mean() == 3);
  CHECK(std::isnan(few.deviation()));
  CHECK(std::isnan(few.half_width()));
}

TEST_CASE("the interval of rows that share samples is that of the samples' means") {
  RowMoments two_each;
  RowMoments one_each;
  RowMoments all_in_one;
  for (std::size_t row = 0; row < readings.size(); ++row) {
    two_each.add(row / 2, readings[row], 1);
    one_each.add(row, readings[row], 1);
    all_in_one.add(7, readings[row], 1);
  }
  CHECK(two_each.units() == 4);
  CHECK(two_each.half_width() == close_to(1.837780940));
  CHECK(one_each.half_width() == close_to(2.009426018));
  CHECK(std::isnan(all_in_one.half_width()));
}

}  // namespace
}  // namespace troupe
