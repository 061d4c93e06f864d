#pragma once

#include <sched.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace troupe {

/// What a program inherits from a shell besides its environment.
struct ProcessState {
  /// Shell code that prints the shell's own state.
  static constexpr std::string_view report_line =
      "umask; command -p nice; command -p cat /proc/self/status /proc/self/limits";
  /// Throws Error unless `report` is what `report_line` prints.
  static ProcessState parse(const std::string& report);

  /// Gives it to the calling process. Allocates nothing, so it can run between `vfork` and `exec`.
  void adopt() const;

  mode_t umask = 0;
  int niceness = 0;
  std::uint64_t ignored_signals = 0;  ///< Bit 0 is signal 1.
  cpu_set_t processors{};
  std::array<rlimit, RLIM_NLIMITS> limits{};
  /// Bit 0 is resource 0. Most limits are the node's own, and need no system call.
  std::uint32_t changed_limits = 0;
};

}  // namespace troupe
