#pragma once

#include "policies/learning/mdp.hpp"

namespace troupe {

struct Trace;

struct AgentEpisode {
  /// A failed episode has a makespan, a cost and an objective far above those of any that ends.
  Outcome outcome;
  bool failed = false;
};

/// Plays an episode in which `mdp` is one of the policies. If its agent is learning, it learns from the end.
AgentEpisode play_agent_episode(Mdp& mdp, Episode& episode, const Luck& luck, Trace* trace = nullptr);

}  // namespace troupe
