#pragma once

#include "campaign/work/workload_kind.hpp"

namespace troupe {

/// The kind's workload, with `deadline` and `precision` added. They decide how many samples its jobs of
/// `Role::result` get, and `samples` becomes an optional upper bound. Without that bound, the totals are 0.
std::unique_ptr<Workload> with_stopping_rules(const WorkloadKind& kind);

}  // namespace troupe
