#pragma once

#include <string>
#include <vector>

#include "campaign/command/capture.hpp"
#include "campaign/command/scratch.hpp"

namespace troupe {

/// Hands the workshop what a failed process left: "stdout" and "stderr" unless they are empty, and under
/// "outputs/" the files that `patterns` name. What cannot be collected is left out.
std::vector<FileRef> collect_failed_files(const Capture& capture, const std::vector<std::string>& patterns,
                                          Range samples, Scratch& scratch, Workshop& workshop);

}  // namespace troupe
