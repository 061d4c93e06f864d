#pragma once

#include "analysis/replay/episode_replay.hpp"

namespace troupe {

/// Plays one sample of a job of the episode runner again. A Python agent plays the sample's whole batch, in
/// an interpreter on this machine. Throws Error if the run folder holds another result.
Replay replay_stored_episode(StoreReader& store, const StoredJob& job, std::vector<Label> labels,
                             std::uint64_t sample);

}  // namespace troupe
