#pragma once

#include "campaign/store/reader.hpp"

namespace troupe {

/// Why this build cannot go on from the results that other builds stored, if it cannot. It can if the model
/// version is the same, and if it reproduces the first samples of each such job, byte for byte. Those jobs
/// are then added to `reproduced`. A cell that `wanted` lacks is left to be checked when it returns.
std::optional<std::string> find_build_conflict(const PlannedExperiment& wanted,
                                               std::vector<JobOrigin> foreign, StoreReader& reader,
                                               std::vector<Digest>& reproduced);

}  // namespace troupe
