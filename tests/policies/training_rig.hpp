#pragma once

#include "policies/learning/agent_episode.hpp"
#include "policies/learning/training_setup.hpp"
#include "tests/policies/simulator_rig.hpp"

namespace troupe::test {

inline Luck luck_of(std::uint64_t episode) { return {1, Phase::train, 0, episode}; }

/// Applies what the agent has learned, as a merge does.
inline void publish(Agent& agent, const LearningRule& rule, QTable& table) {
  for (const QUpdate& update : agent.updates())
    rule.apply(table.edit(update.state)[update.action], update.target);
  agent.follow(table);
}

/// A training's settings as TOML, ready to play. "flow.xml" holds `tasks`.
struct TrainingRig {
  TrainingRig(const std::string& toml, const std::vector<TestTask>& tasks,
              std::map<std::string, std::string> files = {})
      : settings(parse_toml("workflow = 'flow.xml'\nepisodes = 1\n" + toml, "test.toml"), "the test") {
    sources.files = std::move(files);
    sources.files["flow.xml"] = dax_of(tasks);
    setup = std::make_unique<TrainingSetup>(settings, sources);
    settings.finish();
    table = setup->mdp->layout.make_table();
    episode = std::make_unique<Episode>(setup->scenario, *setup->autoscaler, *setup->scheduler);
    agent().follow(table);
  }

  Agent& agent() const { return setup->mdp->agent; }
  /// Learns from one episode, on the agent's own copy.
  Outcome play(std::uint64_t number, double epsilon) {
    agent().explore(setup->rule, epsilon);
    const Outcome outcome = episode->run(luck_of(number), Detail::totals);
    agent().end(setup->mdp->last_reward(*episode, outcome));
    return outcome;
  }
  std::string describe(const QUpdate& update) const {
    return setup->mdp->describe(update.state, update.action);
  }

  MemorySources sources;
  Fields settings;
  std::unique_ptr<TrainingSetup> setup;
  QTable table;
  std::unique_ptr<Episode> episode;
};

}  // namespace troupe::test
