#pragma once

#include "campaign/store/run_folder.hpp"
#include "campaign/store/status.hpp"
#include "tools/cli/command.hpp"

namespace troupe {

/// Tells the user how a run ended and what to type next, and returns its exit status.
Exit report_run_end(const Status& last, Duration elapsed_before, const RunFolder& folder);

}  // namespace troupe
