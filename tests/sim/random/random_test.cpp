#include "sim/random/random.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>

#include "sim/random/math.hpp"

namespace troupe::test {
namespace {

TEST_CASE("portable maths agrees with libm") {
  const Draws draws = Luck{1, Phase::test, 0, 0}.draws(Purpose::policy);
  double worst = 0;
  double worst_quantile = 0;
  for (std::uint32_t i = 0; i < 10'000; ++i) {
    const double x = draws(i).uniform(-700, 700) / (1 + i % 100);
    worst = std::max({worst, std::abs(portable_exp(x) / std::exp(x) - 1),
                      std::abs(portable_log(std::exp(x)) / std::log(std::exp(x)) - 1)});
    const double p = draws(i, 1).uniform();
    worst_quantile =
        std::max(worst_quantile, std::abs(std::erfc(-normal_quantile(p) / std::sqrt(2)) / 2 / p - 1));
  }
  CHECK(worst < 1e-15);
  CHECK(worst_quantile < 1e-7);
}

TEST_CASE("a draw depends on every part of its key, but a test sample on no repetition") {
  const auto bits = [](Luck luck, Purpose purpose = Purpose::task_noise, std::uint32_t entity = 0,
                       std::uint32_t turn = 0) { return luck.draws(purpose)(entity, turn).bits; };
  const Luck base{1, Phase::train, 0, 0};
  std::vector<std::uint64_t> all{bits(base),
                                 bits({2, Phase::train, 0, 0}),
                                 bits({1, Phase::validate, 0, 0}),
                                 bits({1, Phase::train, 1, 0}),
                                 bits({1, Phase::train, 0, 1}),
                                 bits(base, Purpose::drift),
                                 bits(base, Purpose::task_noise, 1),
                                 bits(base, Purpose::task_noise, 0, 1)};
  std::ranges::sort(all);
  CHECK(std::ranges::adjacent_find(all) == all.end());
  CHECK(bits({1, Phase::test, 0, 7}) == bits({1, Phase::test, 3, 7}));
}

}  // namespace
}  // namespace troupe::test
