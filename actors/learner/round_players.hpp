#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "actors/worker/control.hpp"
#include "campaign/work/runner.hpp"

namespace troupe {

/// The threads that play one sequence's rounds: its learner, and whichever workers are idle.
///
/// A round can take under a millisecond, too little for a message per part, so parts are claimed from a
/// counter. Each part's experience has its own place, and the merge reads them in order, so who played which
/// part leaves no trace.
class RoundPlayers {
 public:
  RoundPlayers(std::unique_ptr<Sequence> sequence, std::uint32_t parts)
      : sequence_(std::move(sequence)), experience_(parts), next_part_(parts) {}

  // For the learner.
  Sequence& sequence() { return *sequence_; }
  /// Plays all parts of the round, with any help that comes, and merges them. If `go_on` says no after one of
  /// the learner's parts, the round leaves no trace, and this returns false.
  bool play_round(std::uint64_t round, Output& output, const std::function<bool()>& go_on);
  /// What the helpers have spent on parts since the last call.
  Duration take_helped() { return Duration{helped_ns_.exchange(0) / 1000}; }
  void release();

  /// For a worker: plays parts until the players are released or `recall` is cancelled.
  void help(const Control& recall);

 private:
  /// Returns false if no part of the round was left to claim.
  bool play_part(std::unique_ptr<Sequence::Player>& player);
  template <class Condition>
  void wait_until(Condition condition);
  void wake();

  std::unique_ptr<Sequence> sequence_;
  std::unique_ptr<Sequence::Player> learners_player_;
  std::vector<std::string> experience_;
  std::uint64_t round_ = 0;
  std::atomic<std::size_t> next_part_;
  std::atomic<std::size_t> parts_left_ = 0;
  std::atomic<std::int64_t> helped_ns_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> released_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_ = 0;
  std::exception_ptr failure_;
  std::size_t failed_part_ = 0;
};

}  // namespace troupe
