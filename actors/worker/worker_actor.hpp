#pragma once

#include "actors/protocol/caf.hpp"
#include "actors/worker/chunk_runner.hpp"

namespace troupe {

struct RunChunk {
  std::shared_ptr<const Assign> order;
  std::shared_ptr<Control> control;
};
/// Plays streams for a learner, and returns when the worker is recalled.
struct HelpLearner {
  std::function<void()> play;
};

}  // namespace troupe

TROUPE_MESSAGE(HelpLearner)
TROUPE_MESSAGE(RunChunk)

namespace troupe {

using Worker = ActorOf<RunChunk, HelpLearner>;

Worker spawn_worker(caf::actor_system& system, SlotContext context);

}  // namespace troupe
