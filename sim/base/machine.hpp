#pragma once

#include <cstdint>

namespace troupe {

// What this process may use, within its CPU affinity and its control groups.
std::uint32_t usable_cores();
std::uint64_t usable_memory_bytes();

/// Raises the soft limit of open files, which is usually 1,024. A slot that runs programs takes four, and a
/// coordinator one for each node and a few for each host.
void allow_many_descriptors();

/// The machine's runnable processes over its cores, in the last minute.
std::uint32_t load_percent();

}  // namespace troupe
