#pragma once

#include <functional>
#include <thread>

#include "sim/base/files.hpp"

namespace troupe {

/// Turns SIGINT, SIGTERM and SIGHUP into calls on a thread of its own. A second SIGINT ends the process at
/// once.
class SignalWatch {
 public:
  /// Call before any thread starts: threads inherit the mask, and one without it would take the signal.
  static void block();

  explicit SignalWatch(std::function<void(int signal)> on_signal);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  Descriptor stop_;
  std::thread thread_;
};

}  // namespace troupe
