#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "actors/protocol/messages.hpp"
#include "actors/worker/control.hpp"
#include "actors/worker/node_files.hpp"

namespace troupe {

/// What a slot works with.
struct SlotContext {
  NodeFiles& files;
  const std::atomic<bool>& throttled;
  std::function<void(Result)> deliver;
};

/// A runner whose results go with the state that they led to.
class StatefulRunner : public Runner {
 public:
  virtual std::string save() const = 0;
  /// What other slots have spent on its samples since the last call.
  virtual Duration take_helped() = 0;
};

/// Thrown by a stateful runner whose attempt is cancelled in the middle of a slow round.
struct RoundAbandoned {};

/// Runs one attempt with the runner that `prepare` gives, and delivers its results as it goes. Returns
/// whether the runner is fit for another.
bool run_attempt(const Assign& order, Control& control, const SlotContext& context,
                 const std::function<Runner&()>& prepare);

/// Runs chunks of divisible and whole jobs, one after another. The last result of each is marked `last`,
/// whatever happens.
class ChunkRunner {
 public:
  explicit ChunkRunner(SlotContext context) : context_(std::move(context)) {}

  void run(const Assign& order, Control& control);

 private:
  SlotContext context_;
  Digest job_;
  std::unique_ptr<Runner> runner_;  ///< Kept for the job's next chunk.
};

}  // namespace troupe
