#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/launch/pilots.hpp"

namespace troupe {

inline constexpr std::uint64_t slurm_megabyte = 1 << 20;

/// Runs squeue or scancel, without the user's defaults for them. An empty `cluster` is this machine's own.
std::string run_on_cluster(const std::string& cluster, std::vector<std::string> arguments,
                           std::chrono::seconds patience = std::chrono::minutes{1});

/// "D-H:MM:SS", "H:MM:SS" or "M:SS", as Slurm prints times, and "D-H" or "D-H:MM", as it also takes them.
std::optional<Duration> parse_slurm_time(std::string_view text);

/// Reads the lines of `squeue --format=%i|%T|%r`. Each pilot has no name yet, and the id that sbatch gave it:
/// "JOB;CLUSTER", or "JOB" if neither `cluster` nor the listing names one.
std::vector<PilotSighting> parse_squeue(std::string_view listing, std::string cluster);

}  // namespace troupe
