#pragma once

#include <memory>

#include "campaign/work/workload.hpp"

namespace troupe {

/// `kind = "execute"`: a workflow's commands, run in a plan's order with one node for each of its VMs.
///
/// Each task is a job of `Role::result` whose `order` is its position in the schedule. An emulation also
/// waits where the plan does, as for a VM to boot, in jobs of `Role::helper`.
std::unique_ptr<Workload> make_execute_workload();

}  // namespace troupe
