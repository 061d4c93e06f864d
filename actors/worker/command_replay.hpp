#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "campaign/store/reader.hpp"

// For jobs of the runner "command". Both take the process that computed `sample`, which may be a whole chunk.

namespace troupe {

/// Its exact command and variables, as text for a shell.
std::string command_script(StoreReader& store, const StoredJob& job, std::uint64_t sample);

/// Runs it again here, passing on all that it prints, and returns whether it succeeded. It works in
/// `keep_folder`, which must be new or empty, or else in a temporary folder.
bool rerun_command(StoreReader& store, const StoredJob& job, std::uint64_t sample,
                   const std::optional<std::string>& keep_folder);

}  // namespace troupe
