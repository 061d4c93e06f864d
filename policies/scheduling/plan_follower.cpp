#include "policies/scheduling/plan_follower.hpp"

#include <algorithm>
#include <utility>

#include "sim/workflow/lists.hpp"

namespace troupe {

void PlanFollower::follow(StaticPlan plan) {
  vm_of_ = std::move(plan.vm_of);
  ListCollector<TaskId> by_vm;
  for (const TaskId task : plan.order) by_vm.add(vm_of_[task], task);
  tasks_by_vm_ = by_vm.pack(std::ranges::max(vm_of_) + 1);
}

void PlanFollower::begin(const Episode& episode) {
  left_by_vm_.clear();
  for (VmId vm = 0; vm + 1 < tasks_by_vm_.offsets.size(); ++vm) left_by_vm_.push_back(tasks_by_vm_[vm]);
  retries_.assign(left_by_vm_.size(), {});
  was_started_.assign(episode.graph().size(), 0);
  finished_seen_ = boots_seen_ = 0;
}

void PlanFollower::dispatch(Episode& episode, std::span<const TaskId> newly_ready) {
  for (const TaskId task : newly_ready) {
    if (was_started_[task]) retries_[vm_of_[task]].push_back(task);
  }
  for (const TaskId task : newly_ready) advance(episode, vm_of_[task]);
  for (const TaskId task : episode.finished().subspan(finished_seen_)) advance(episode, vm_of_[task]);
  finished_seen_ = episode.finished().size();
  if (std::exchange(boots_seen_, episode.fleet().boots()) == episode.fleet().boots()) return;
  for (VmId vm = 0; vm < left_by_vm_.size(); ++vm) advance(episode, vm);
}

void PlanFollower::advance(Episode& episode, VmId vm) {
  const Vm& host = episode.fleet()[vm];
  for (auto& retries = retries_[vm]; !retries.empty(); retries.pop_back()) {
    if (!host.can_take(episode.cores(retries.back()))) return;
    episode.start(retries.back(), vm);
  }
  for (auto& left = left_by_vm_[vm]; !left.empty(); left = left.subspan(1)) {
    const TaskId task = left.front();
    if (!episode.is_ready(task) || !host.can_take(episode.cores(task))) return;
    episode.expect(left);
    was_started_[task] = 1;
    episode.start(task, vm);
  }
}

}  // namespace troupe
