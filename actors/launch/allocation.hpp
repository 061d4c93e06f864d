#pragma once

#include <cstdint>
#include <optional>

#include "sim/base/time.hpp"

namespace troupe {

/// What the Slurm job that this process runs in was given. Outside a job, all is empty.
struct Allocation {
  static Allocation of_this_process();
  /// Asks `squeue`, or else the environment. Empty if the job has no limit, or neither knows it.
  static std::optional<Duration> time_left();

  std::optional<std::uint32_t> cores;
  std::optional<std::uint64_t> memory_bytes;
};

}  // namespace troupe
