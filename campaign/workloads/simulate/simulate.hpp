#pragma once

#include <memory>

#include "campaign/work/workload.hpp"

namespace troupe {

/// Experiments of the kind `simulate`.
std::unique_ptr<Workload> make_simulate_workload();

}  // namespace troupe
