#pragma once

#include <vector>

#include "analysis/results/job_filter.hpp"
#include "tools/cli/command.hpp"

namespace troupe {

/// The options by which a command picks jobs out of a run folder.
struct JobChoice : JobFilter {
  std::vector<Option> options();
};

}  // namespace troupe
