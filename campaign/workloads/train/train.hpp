#pragma once

#include <memory>

#include "campaign/work/workload.hpp"

namespace troupe {

/// Experiments of the kind `train`.
std::unique_ptr<Workload> make_train_workload();

}  // namespace troupe
