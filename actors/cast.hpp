#pragma once

// The actors, and the messages that each takes.

#include "actors/caf.hpp"
#include "actors/stage.hpp"
#include "campaign/coordination/coordinator_io.hpp"
#include "campaign/node/chunk_run.hpp"

namespace troupe {

struct Tick {};

struct Committed {};
struct StoreFailed {
  std::string cause;
};
struct Commit {
  std::shared_ptr<const Batch> batch;
};

struct RunChunk {
  std::shared_ptr<const Assign> order;
  std::shared_ptr<Control> control;
};
/// Play streams for a learner until recalled.
struct HelpLearner {
  std::shared_ptr<Crew> crew;
  std::shared_ptr<Control> recall;
};
struct HelpWanted {
  std::uint32_t slot = 0;
  std::shared_ptr<Crew> crew;
};
struct Delivered {
  std::uint32_t slot = 0;
  Result result;
};

}  // namespace troupe

TROUPE_MESSAGE(Commit)
TROUPE_MESSAGE(Committed)
TROUPE_MESSAGE(CoordinatorEvent)
TROUPE_MESSAGE(Delivered)
TROUPE_MESSAGE(HelpLearner)
TROUPE_MESSAGE(HelpWanted)
TROUPE_MESSAGE(PieceRead)
TROUPE_MESSAGE(StoreFailed)
TROUPE_MESSAGE(RunChunk)
TROUPE_MESSAGE(SiteEvent)
TROUPE_MESSAGE(Tick)

namespace troupe {

using CoordinatorActor = ActorOf<CoordinatorEvent, Committed, PieceRead, StoreFailed, Tick>;
using PieceActor = ActorOf<PieceRead>;
using StoreActor = ActorOf<Commit>;
using SiteMonitor = ActorOf<SiteEvent, Delivered, HelpWanted, Tick>;
using Worker = ActorOf<RunChunk, HelpLearner>;
using Learner = ActorOf<RunChunk>;

CoordinatorActor spawn_coordinator(caf::actor_system& system, CoordinatorSetup setup);
SiteMonitor spawn_site_monitor(caf::actor_system& system, SiteSetup setup);
Worker spawn_worker(caf::actor_system& system, Bench bench);
Learner spawn_learner(caf::actor_system& system, Bench bench,
                      std::function<void(std::shared_ptr<Crew>)> ask_for_help);

}  // namespace troupe
