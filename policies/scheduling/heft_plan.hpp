#pragma once

#include <cstdint>
#include <span>

#include "sim/engine/fleet.hpp"

namespace troupe {

/// A schedule for a fixed fleet, made in advance.
struct StaticPlan {
  std::vector<VmId> vm_of;    ///< By task.
  std::vector<TaskId> order;  ///< Every task by planned start, parents first.
};

/// Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu): takes the tasks by upward rank, and puts
/// each where it would end first, also into a gap. `fleet` is the count of each type.
StaticPlan plan_heft(const Scenario& scenario, std::span<const std::uint32_t> fleet);

}  // namespace troupe
