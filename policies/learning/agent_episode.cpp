#include "policies/learning/agent_episode.hpp"

#include <algorithm>

#include "sim/engine/episode.hpp"

namespace troupe {
namespace {

/// An episode that ends may have run each task this often, on spot VMs that it lost.
constexpr double failure_repeats = 1000;

/// What the episode has spent, and on top of that every task run many times, one after another, each on a new
/// VM as slow as the slowest type and as dear as the dearest. Failing early thus never pays.
Outcome outcome_of_failure(const Episode& episode) {
  const Scenario& scenario = episode.scenario();
  const Cloud& cloud = *scenario.cloud;
  double slowness = 0;
  double price_per_hour = 0;
  for (TypeId type = 0; type < cloud.type_count(); ++type) {
    slowness = std::max(slowness, scenario.slowness(type));
    price_per_hour = std::max(price_per_hour, cloud.types[type].price_per_hour);
  }
  const double overhead_s = to_seconds(cloud.boot_time + cloud.billing_minimum + cloud.billing_period);
  const double serial_s =
      episode.graph().total_work_us * slowness / 1e6 + episode.graph().size() * overhead_s;
  const double extra_s = failure_repeats * std::max(serial_s, scenario.ideal_makespan_s);

  Outcome outcome;
  outcome.makespan_s = to_seconds(episode.now()) + extra_s;
  outcome.cost_usd = episode.cost_usd() + extra_s / 3600 * price_per_hour;
  // On a free cloud with a `weight` of 0, every objective is 0.
  outcome.objective = std::max(scenario.objective(outcome.makespan_s, outcome.cost_usd), failure_repeats);
  return outcome;
}

}  // namespace

AgentEpisode play_agent_episode(Mdp& mdp, Episode& episode, const Luck& luck, Trace* trace) {
  try {
    const Outcome outcome = episode.run(luck, Detail::totals, trace);
    if (mdp.agent.is_learning()) mdp.agent.end(mdp.last_reward(episode, outcome));
    return {outcome};
  } catch (const UnavoidableFailure&) {
    // It says nothing about the agent's moves, and a penalty would drown what the other episodes say.
    return {outcome_of_failure(episode), true};
  } catch (const EpisodeFailure&) {
    const Outcome worst = outcome_of_failure(episode);
    if (mdp.agent.is_learning()) mdp.agent.end(mdp.failure_reward(episode, worst));
    return {worst, true};
  }
}

}  // namespace troupe
