#include <algorithm>
#include <utility>

#include "policies/learning/mdp.hpp"
#include "policies/scheduling/heft.hpp"

// A variant of ReASSIgN that is rewarded by makespan. VMs of one type are alike, so it learns for each task
// which types to accept, and leaves the order to the upward rank.

namespace troupe {
namespace {

/// An action, and the ready tasks that took it.
struct Waitlist {
  TypeId type = 0;
  bool or_faster = false;
  std::vector<TaskId> heap;
};

class PlacementMdp : public SchedulingMdp {
 public:
  PlacementMdp(Fields& settings, const PolicyContext& context)
      : scenario_(context.scenario),
        types_(scenario_.cloud->types),
        fleet_(context.fixed_fleet.begin(), context.fixed_fleet.end()) {
    layout.features = {{"task", scenario_.graph->workflow->task_names}};
    double top_speed = 0;
    for (TypeId type = 0; type < types_.size(); ++type) {
      if (fleet_[type] > 0) top_speed = std::max(top_speed, types_[type].speed);
    }
    for (TypeId type = 0; type < types_.size(); ++type) {
      if (fleet_[type] == 0) continue;
      add_waitlist(type, false);
      if (types_[type].speed < top_speed) add_waitlist(type, true);
      usual_by_vm_.resize(usual_by_vm_.size() + fleet_[type], static_cast<ActionId>(waitlists_.size() - 1));
    }
    if (waitlists_.size() > max_actions)
      settings.refuse("name", "mdp 'placement' takes at most 32 VM types in a fleet");
  }

  void prepare() override { planned_vm_ = plan_heft(scenario_, fleet_).vm_of; }

  void begin(const Episode& episode) override {
    agent.begin(episode.luck());
    for (Waitlist& waitlist : waitlists_) waitlist.heap.clear();
    decided_at_ = {};
  }

  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override {
    const auto is_later = [&ranks = episode.graph().ranks_us](TaskId task, TaskId other) {
      return ranks[task] < ranks[other] || (ranks[task] == ranks[other] && task > other);
    };
    for (const TaskId task : newly_ready) {
      std::vector<TaskId>& heap = waitlists_[choose_waitlist(episode, task)].heap;
      heap.push_back(task);
      std::ranges::push_heap(heap, is_later);
    }
    while (episode.ready_tasks() > 0 && episode.fleet().idle_cores() > 0) {
      Waitlist* first = nullptr;
      VmId vm = no_vm;
      for (Waitlist& waitlist : waitlists_) {
        if (waitlist.heap.empty() || (first && is_later(waitlist.heap.front(), first->heap.front())))
          continue;
        if (const VmId found = vm_for(episode, waitlist); found != no_vm) {
          first = &waitlist;
          vm = found;
        }
      }
      if (!first) return;
      episode.start(first->heap.front(), vm);
      std::ranges::pop_heap(first->heap, is_later);
      first->heap.pop_back();
    }
  }

  double last_reward(const Episode& episode, const Outcome& /*outcome*/) override {
    return reward_until(episode.now());
  }
  double failure_reward(const Episode& /*episode*/, const Outcome& worst) override {
    return -worst.makespan_s / std::max(scenario_.ideal_makespan_s, 1e-6);
  }

 private:
  void add_waitlist(TypeId type, bool or_faster) {
    waitlists_.push_back({type, or_faster});
    layout.actions.push_back(types_[type].name + (or_faster ? " or faster" : ""));
  }

  double reward_until(Duration now) {
    return to_seconds(std::exchange(decided_at_, now) - now) / std::max(scenario_.ideal_makespan_s, 1e-6);
  }

  ActionId choose_waitlist(const Episode& episode, TaskId task) {
    ActionSet allowed = 0;
    for (ActionId action = 0; action < waitlists_.size(); ++action)
      allowed |= ActionSet{types_[waitlists_[action].type].cores >= episode.cores(task)} << action;
    return agent.choose({task, allowed, usual_by_vm_[planned_vm_[task]]}, reward_until(episode.now()));
  }

  VmId vm_for(const Episode& episode, const Waitlist& waitlist) const {
    const VmFleet& fleet = episode.fleet();
    const TaskId task = waitlist.heap.front();
    const std::uint32_t cores = episode.cores(task);
    const VmId vm = waitlist.or_faster ? fleet.best_vm(cores) : fleet.best_vm(cores, waitlist.type);
    if (vm == no_vm || types_[fleet[vm].type].speed < types_[waitlist.type].speed) return no_vm;
    // Among VMs of one type, the plan's is the likeliest to hold the task's files.
    const Vm& planned = fleet[planned_vm_[task]];
    return scenario_.bundles && planned.type == fleet[vm].type && planned.can_take(cores) ? planned_vm_[task]
                                                                                          : vm;
  }

  const Scenario& scenario_;
  const std::vector<VmType>& types_;
  const std::vector<std::uint32_t> fleet_;
  std::vector<Waitlist> waitlists_;    ///< By action.
  std::vector<ActionId> usual_by_vm_;  ///< For a task that HEFT would put there, until it has learned better.
  std::vector<VmId> planned_vm_;       ///< By task.
  Duration decided_at_{};
};

std::unique_ptr<SchedulingMdp> make_placement_mdp(Fields& settings, const PolicyContext& context) {
  return std::make_unique<PlacementMdp>(settings, context);
}

}  // namespace

extern constexpr MdpKind placement_mdp{.name = "placement",
                                       .defaults = {.rule = {.lambda = 1,
                                                             .step = 0.001,
                                                             .average = true,
                                                             .epsilon = 0.02,
                                                             .decay = LearningRule::Decay::exponential,
                                                             .final_epsilon = 0.005,
                                                             .candidates = 2,
                                                             .caution = 0.06},
                                                    .streams = 16,
                                                    .batch = 16,
                                                    .validates = true},
                                       .make_scheduler = make_placement_mdp};

}  // namespace troupe
