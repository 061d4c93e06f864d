#include <algorithm>
#include <utility>

#include "policies/scheduling/heft_plan.hpp"
#include "policies/tables.hpp"
#include "sim/engine/episode.hpp"
#include "sim/workflow/lists.hpp"

namespace troupe {
namespace {

/// Starts each VM's tasks in the order of HEFT's plan, each as soon as it is ready and the VM has room.
class Heft : public Scheduler {
 public:
  explicit Heft(const PolicyContext& context)
      : scenario_(context.scenario), fleet_(context.fixed_fleet.begin(), context.fixed_fleet.end()) {}

  void prepare() override {
    StaticPlan plan = plan_heft(scenario_, fleet_);
    vm_of_ = std::move(plan.vm_of);
    ListCollector<TaskId> by_vm;
    for (const TaskId task : plan.order) by_vm.add(vm_of_[task], task);
    tasks_by_vm_ = by_vm.pack(std::ranges::max(vm_of_) + 1);
  }

  void begin(const Episode& episode) override {
    left_by_vm_.clear();
    for (VmId vm = 0; vm + 1 < tasks_by_vm_.offsets.size(); ++vm) left_by_vm_.push_back(tasks_by_vm_[vm]);
    retries_.assign(left_by_vm_.size(), {});
    was_started_.assign(episode.graph().size(), 0);
    finished_seen_ = boots_seen_ = 0;
  }

  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override {
    for (const TaskId task : newly_ready) {
      if (was_started_[task]) retries_[vm_of_[task]].push_back(task);
    }
    for (const TaskId task : newly_ready) advance(episode, vm_of_[task]);
    for (const TaskId task : episode.finished().subspan(finished_seen_)) advance(episode, vm_of_[task]);
    finished_seen_ = episode.finished().size();
    if (std::exchange(boots_seen_, episode.fleet().boots()) == episode.fleet().boots()) return;
    for (VmId vm = 0; vm < left_by_vm_.size(); ++vm) advance(episode, vm);
  }

 private:
  void advance(Episode& episode, VmId vm) {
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

  const Scenario& scenario_;
  std::vector<std::uint32_t> fleet_;
  std::vector<VmId> vm_of_;
  PerTaskLists<TaskId> tasks_by_vm_;

  std::vector<std::span<const TaskId>> left_by_vm_;
  std::vector<std::uint8_t> was_started_;
  std::vector<std::vector<TaskId>> retries_;  ///< By VM. They go ahead of its next task.
  std::size_t finished_seen_ = 0;
  std::uint32_t boots_seen_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_heft(Fields& settings, const PolicyContext& context) {
  if (context.fixed_fleet.empty()) {
    settings.refuse("name", "scheduler 'heft' plans for known VMs, so it needs the autoscaler 'fixed'");
  }
  return std::make_unique<Heft>(context);
}

}  // namespace troupe
