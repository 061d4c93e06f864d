#pragma once

#include "policies/learning/mdp_kinds.hpp"

namespace troupe {

/// A scenario with the `mdp` that an experiment's settings name, and the policy that is not learned.
struct MdpSimulation {
  MdpSimulation(Fields& settings, Sources& sources);
  MdpSimulation(const MdpSimulation&) = delete;
  MdpSimulation& operator=(const MdpSimulation&) = delete;

  const Scenario scenario;
  std::unique_ptr<Autoscaler> autoscaler;
  std::unique_ptr<Scheduler> scheduler;
  Mdp* mdp = nullptr;            ///< One of those two.
  std::string_view learned_key;  ///< Which one: "autoscaler" or "scheduler".
};

/// What the episode has spent, and on top of that every task run many times, one after another, each on a new
/// VM as slow as the slowest type and as costly as the costliest. Failing early thus never pays.
Outcome outcome_of_failure(const Episode& episode);

/// Plays an MDP's episodes, whole with an agent or step by step. Both ways give the same results.
class Environment {
 public:
  struct Result {
    /// A failed episode has a makespan, a cost and an objective far above those of any that ends.
    Outcome outcome;
    /// What the last action earned. None after a failure that no action could have avoided, whose penalty
    /// would drown the rewards of other episodes.
    std::optional<double> reward;
    std::string failure = {};  ///< The cause, if the episode failed.
  };

  /// `simulation` must outlive the object, and serve no other meanwhile.
  explicit Environment(const MdpSimulation& simulation)
      : mdp_(*simulation.mdp), episode_(simulation.scenario, *simulation.autoscaler, *simulation.scheduler) {}

  const Result& play(Agent& agent, const Luck& luck, Detail detail = Detail::all, Trace* trace = nullptr);

  /// Starts an episode, and runs to its first decision.
  void reset(const Luck& luck, Detail detail = Detail::all, Trace* trace = nullptr);
  /// Takes an action, and runs to the next decision or the end. Throws Error unless the action is allowed.
  void step(ActionId action);
  bool is_over() const { return !episode_.is_paused(); }
  /// Until the episode is over. `Mdp::observe` gives its features.
  const Decision& decision() const { return mdp_.decision(); }
  /// Once it is over.
  const Result& result() const { return result_; }
  const Episode& episode() const { return episode_; }

 private:
  void resume();

  Mdp& mdp_;
  Episode episode_;
  Result result_;
};

}  // namespace troupe
