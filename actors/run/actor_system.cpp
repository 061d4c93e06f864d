#include "actors/run/actor_system.hpp"

#include "actors/coordinator/coordinator_actor.hpp"
#include "actors/site_monitor/site_monitor_actor.hpp"

namespace troupe {

struct ActorSystem::Actors {
  struct Configuration : caf::actor_system_config {
    Configuration() { configure(*this); }
  };

  Configuration configuration;
  caf::actor_system system{configuration};
  CoordinatorActor coordinator;
  SiteMonitor site;
};

ActorSystem::ActorSystem() : actors_(std::make_unique<Actors>()) {}

ActorSystem::~ActorSystem() { close(); }

void ActorSystem::start(CoordinatorSetup setup) {
  actors_->coordinator = spawn_coordinator(actors_->system, std::move(setup));
}

void ActorSystem::start(SiteSetup setup) {
  actors_->site = spawn_site_monitor(actors_->system, std::move(setup));
}

void ActorSystem::tell_coordinator(CoordinatorEvent event) { tell(actors_->coordinator, std::move(event)); }

void ActorSystem::tell_site(SiteEvent event) { tell(actors_->site, std::move(event)); }

void ActorSystem::close() {
  end_actor(actors_->site);
  end_actor(actors_->coordinator);
  actors_->system.await_all_actors_done();
}

}  // namespace troupe
