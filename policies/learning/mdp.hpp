#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policies/learning/agent.hpp"
#include "policies/tables.hpp"
#include "sim/engine/outcome.hpp"

namespace troupe {

/// One part of a state, with the names of its values.
struct StateFeature {
  std::string name;
  std::vector<std::string> values;

  bool operator==(const StateFeature&) const = default;
};

/// What the rows and columns of a Q-table mean. A state's id has one digit for each feature, the first
/// feature's the most significant.
struct MdpLayout {
  Value mdp;  ///< The setting, in resolved form.
  std::vector<std::string> vm_types;
  std::vector<StateFeature> features;
  std::vector<std::string> actions;
  float initial_value = unknown_value;

  std::uint64_t state_count() const;
  /// The index of each feature's value.
  std::vector<std::size_t> digits(StateId state) const;
  QTable make_table() const;
};

/// A decision problem: a policy that leaves its choices to an agent, and tells it the rewards.
class Mdp {
 public:
  virtual ~Mdp() = default;

  /// What the episode's last action earned.
  virtual double last_reward(const Episode& episode, const Outcome& outcome) = 0;
  /// The same for an episode that failed, and that counts as the outcome `worst`.
  virtual double failure_reward(const Episode& episode, const Outcome& worst) {
    return last_reward(episode, worst);
  }
  /// "feature value, ...: action", for `troupe replay`.
  std::string describe(StateId state, ActionId action) const;

  /// The constructor fills in `features`, `actions` and `initial_value`.
  MdpLayout layout;
  Agent agent;
  /// Owns the table that a `learned` policy follows.
  std::shared_ptr<const QTable> table;
};

class ScalingMdp : public Autoscaler, public Mdp {};
class SchedulingMdp : public Scheduler, public Mdp {};

/// How a problem is best learned, or how its authors did.
struct TrainingDefaults {
  LearningRule rule;
  std::uint32_t streams = 1;
  std::uint32_t batch = 1;
  bool validates = false;
  std::string_view scheduler = default_scheduler;
};

/// A line in the table of MDPs. It has one of the two factories.
struct MdpKind {
  std::string_view name;
  bool decides_per_task = true;  ///< Then its experience grows with the workflow.
  TrainingDefaults defaults;
  std::unique_ptr<ScalingMdp> (*make_autoscaler)(Fields& settings, const PolicyContext& context) = nullptr;
  std::unique_ptr<SchedulingMdp> (*make_scheduler)(Fields& settings, const PolicyContext& context) = nullptr;
};

std::span<const MdpKind* const> mdp_kinds();
/// `setting` is a name, or a table with `name`.
const MdpKind& mdp_kind(const Value& setting);
/// Each is for a setting whose kind has that factory.
std::unique_ptr<ScalingMdp> make_scaling_mdp(const Value& setting, const PolicyContext& context);
std::unique_ptr<SchedulingMdp> make_scheduling_mdp(const Value& setting, const PolicyContext& context);

}  // namespace troupe
