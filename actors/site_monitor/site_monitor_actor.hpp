#pragma once

#include "actors/learner/learner_actor.hpp"
#include "actors/site_monitor/site_setup.hpp"

namespace troupe {

struct HelpWanted {
  std::uint32_t slot = 0;
  std::shared_ptr<RoundPlayers> players;
};
struct Delivered {
  std::uint32_t slot = 0;
  Result result;
};

}  // namespace troupe

TROUPE_MESSAGE(Delivered)
TROUPE_MESSAGE(HelpWanted)
TROUPE_MESSAGE(SiteEvent)

namespace troupe {

using SiteMonitor = ActorOf<SiteEvent, Delivered, HelpWanted, Tick>;

SiteMonitor spawn_site_monitor(caf::actor_system& system, SiteSetup setup);

}  // namespace troupe
