#include <fmt/core.h>

#include "policies/learning/policy_file.hpp"
#include "policies/learning/tabular_agent.hpp"
#include "sim/base/text.hpp"

// The autoscaler and the scheduler `learned`: the MDP that a policy file names, acting greedily on its table.

namespace troupe {
namespace {

struct GreedyAgent : TabularAgent {
  explicit GreedyAgent(std::shared_ptr<const TrainedPolicy> trained) : policy(std::move(trained)) {
    follow(policy->table);
  }
  std::shared_ptr<const TrainedPolicy> policy;
};

std::unique_ptr<Mdp> make_learned(Fields& settings, const PolicyContext& context, std::string_view role) {
  const std::shared_ptr<const TrainedPolicy> policy = open_policy(settings, "policy", context.sources);
  const MdpKind& kind = mdp_kind(policy->layout.mdp);
  if (kind.role != role) {
    settings.refuse(
        "policy", fmt::format("the policy is for mdp '{}', so it can only be the {}", kind.name, kind.role));
  }
  if (context.has_default_scheduler && !policy->scheduler.empty() && policy->scheduler != default_scheduler) {
    settings.refuse("policy",
                    fmt::format("the policy was trained with the scheduler '{}'; set 'scheduler' to that, "
                                "or to another on purpose",
                                printable(policy->scheduler)));
  }
  std::unique_ptr<Mdp> mdp = make_mdp(policy->layout.mdp, context);
  mdp->own_agent = std::make_unique<GreedyAgent>(fit_policy(policy, mdp->layout, settings, "policy"));
  mdp->agent = mdp->own_agent.get();
  return mdp;
}

}  // namespace

std::unique_ptr<Autoscaler> make_learned_autoscaler(Fields& settings, const PolicyContext& context) {
  return as_policy<Autoscaler>(make_learned(settings, context, "autoscaler"));
}

std::unique_ptr<Scheduler> make_learned_scheduler(Fields& settings, const PolicyContext& context) {
  return as_policy<Scheduler>(make_learned(settings, context, "scheduler"));
}

}  // namespace troupe
