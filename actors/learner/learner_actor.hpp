#pragma once

#include "actors/learner/learner.hpp"
#include "actors/worker/worker_actor.hpp"

namespace troupe {

using Learner = ActorOf<RunChunk>;

Learner spawn_learner(caf::actor_system& system, SlotContext context, AskForHelp ask_for_help);

}  // namespace troupe
