#pragma once

#include <memory>

#include "campaign/work/workload.hpp"

namespace troupe {

/// Adds `deadline` and `precision` to any workload. They decide how many samples its jobs of `Role::result`
/// get, and `samples` becomes an optional upper bound. Without that bound, the totals are 0.
std::unique_ptr<Workload> with_stopping_rules(std::unique_ptr<Workload> workload);

}  // namespace troupe
