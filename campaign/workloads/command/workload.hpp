#pragma once

#include <memory>

#include "campaign/work/workload.hpp"

namespace troupe {

/// `kind = "command"`: a user's own program, once for each sample or chunk, and then its `reduce` command.
std::unique_ptr<Workload> make_command_workload();

}  // namespace troupe
