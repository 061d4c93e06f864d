#pragma once

#include <chrono>

#include "sim/base/time.hpp"

namespace troupe {

/// Real time since it was made, as the classes that have no clock of their own are told it.
class Stopwatch {
 public:
  Duration now() const {
    return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace troupe
