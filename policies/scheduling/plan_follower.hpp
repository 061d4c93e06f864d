#pragma once

#include <cstdint>
#include <vector>

#include "sim/engine/episode.hpp"

namespace troupe {

/// A schedule for a fixed fleet, made in advance.
struct StaticPlan {
  std::vector<VmId> vm_of;    ///< By task.
  std::vector<TaskId> order;  ///< Every task by planned start, parents first.
};

/// Starts each VM's tasks in the plan's order, each as soon as it is ready and the VM has room.
class PlanFollower : public Scheduler {
 public:
  void begin(const Episode& episode) override;
  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override;

 protected:
  /// Call it before an episode, such as in `prepare`.
  void follow(StaticPlan plan);

 private:
  void advance(Episode& episode, VmId vm);

  std::vector<VmId> vm_of_;
  PerTaskLists<TaskId> tasks_by_vm_;

  std::vector<std::span<const TaskId>> left_by_vm_;
  std::vector<std::uint8_t> was_started_;
  std::vector<std::vector<TaskId>> retries_;  ///< By VM. They go ahead of its next task.
  std::size_t finished_seen_ = 0;
  std::uint32_t boots_seen_ = 0;
};

}  // namespace troupe
