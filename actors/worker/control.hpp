#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "sim/base/files.hpp"

namespace troupe {

/// How the site monitor reaches a slot in the middle of a chunk, when the slot reads no messages.
class Control {
 public:
  explicit Control(std::uint64_t end) : end_(end) {}

  void trim(std::uint64_t end) { end_ = std::min(end_.load(), end); }
  void cancel();

  std::uint64_t end() const { return end_; }
  bool cancelled() const { return cancelled_; }
  /// Polls readable once cancelled.
  int descriptor();

 private:
  std::atomic<std::uint64_t> end_;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  Descriptor event_;  ///< Made only for runners that block.
};

}  // namespace troupe
