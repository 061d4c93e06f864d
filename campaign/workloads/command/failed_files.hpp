#pragma once

#include <string>
#include <vector>

#include "campaign/workloads/command/capture.hpp"
#include "campaign/workloads/command/scratch.hpp"

namespace troupe {

/// Hands the storage what a failed process left: "stdout" and "stderr" unless they are empty, and under
/// "outputs/" the files that `patterns` name. What cannot be collected is left out.
std::vector<FileRef> collect_failed_files(const Capture& capture, const std::vector<std::string>& patterns,
                                          Range samples, Scratch& scratch, NodeStorage& storage);

}  // namespace troupe
