#pragma once

#include "actors/coordinator/coordinator_io.hpp"
#include "actors/coordinator/coordinator_setup.hpp"
#include "actors/protocol/caf.hpp"
#include "actors/protocol/events.hpp"

namespace troupe {

struct Commit {
  std::shared_ptr<const Batch> batch;
};
struct Committed {};
struct StoreFailed {
  std::string cause;
};

}  // namespace troupe

TROUPE_MESSAGE(Commit)
TROUPE_MESSAGE(Committed)
TROUPE_MESSAGE(CoordinatorEvent)
TROUPE_MESSAGE(PieceRead)
TROUPE_MESSAGE(StoreFailed)

namespace troupe {

using CoordinatorActor = ActorOf<CoordinatorEvent, Committed, PieceRead, StoreFailed, Tick>;

CoordinatorActor spawn_coordinator(caf::actor_system& system, CoordinatorSetup setup);

}  // namespace troupe
