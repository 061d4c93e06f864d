#pragma once

#include "policies/learning/learning_rule.hpp"
#include "policies/learning/mdp.hpp"

namespace troupe {

/// The settings that train a table best on a problem, or those of the problem's authors.
struct TrainingDefaults {
  LearningRule rule;
  std::uint32_t streams = 1;
  std::uint32_t batch = 1;
  bool validates = false;
  std::string_view scheduler = default_scheduler;
};

/// A line in the table of MDPs.
struct MdpKind {
  std::string_view name;
  Factory<Mdp>* make;
  std::string_view role;         ///< "autoscaler" or "scheduler".
  bool decides_per_task = true;  ///< Then its experience grows with the workflow.
  std::optional<float> initial_value = {};
  TrainingDefaults defaults;
};

std::span<const MdpKind> mdp_kinds();
/// `setting` is a name, or a table with `name`.
const MdpKind& mdp_kind(const Value& setting);
std::unique_ptr<Mdp> make_mdp(const Value& setting, const PolicyContext& context);

/// `Policy` is the class of the MDP's `role`.
template <class Policy>
std::unique_ptr<Policy> as_policy(std::unique_ptr<Mdp> mdp) {
  return std::unique_ptr<Policy>{&dynamic_cast<Policy&>(*mdp.release())};
}

}  // namespace troupe
