#include <fmt/core.h>

#include "policies/learning/policy_file.hpp"
#include "sim/base/text.hpp"

// The autoscaler and the scheduler `learned`: the MDP that a policy file names, acting greedily on its table.

namespace troupe {
namespace {

template <class Problem>
std::unique_ptr<Problem> make_learned(Fields& settings, const PolicyContext& context, bool scales,
                                      std::unique_ptr<Problem> (*make)(const Value&, const PolicyContext&)) {
  std::shared_ptr<const TrainedPolicy> policy = open_policy(settings, "policy", context.sources);
  const MdpKind& kind = mdp_kind(policy->layout.mdp);
  if ((kind.make_autoscaler != nullptr) != scales) {
    settings.refuse("policy", fmt::format("the policy is for mdp '{}', so it can only be the {}", kind.name,
                                          scales ? "scheduler" : "autoscaler"));
  }
  if (context.has_default_scheduler && !policy->scheduler.empty() && policy->scheduler != default_scheduler) {
    settings.refuse("policy",
                    fmt::format("the policy was trained with the scheduler '{}'; set 'scheduler' to that, "
                                "or to another on purpose",
                                printable(policy->scheduler)));
  }
  std::unique_ptr<Problem> mdp = make(policy->layout.mdp, context);
  policy = fit_policy(policy, mdp->layout, settings, "policy");
  mdp->table = {policy, &policy->table};
  mdp->agent.follow(*mdp->table);
  return mdp;
}

}  // namespace

std::unique_ptr<Autoscaler> make_learned_autoscaler(Fields& settings, const PolicyContext& context) {
  return make_learned(settings, context, true, make_scaling_mdp);
}

std::unique_ptr<Scheduler> make_learned_scheduler(Fields& settings, const PolicyContext& context) {
  return make_learned(settings, context, false, make_scheduling_mdp);
}

}  // namespace troupe
