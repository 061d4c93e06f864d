#pragma once

#include <cmath>
#include <cstdint>

namespace troupe::test {

struct Moments {
  double mean;
  double deviation;
};

template <class Sample>
Moments moments(std::uint32_t count, Sample sample) {
  double sum = 0;
  double squares = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const double value = sample(i);
    sum += value;
    squares += value * value;
  }
  return {sum / count, std::sqrt(squares / count - sum * sum / count / count)};
}

}  // namespace troupe::test
