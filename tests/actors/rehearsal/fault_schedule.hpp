#pragma once

#include <cstdint>

#include "actors/rehearsal/virtual_fleet.hpp"

namespace troupe {

/// Plays a random campaign on a random fleet under random faults, all drawn from `seed`. Then the faults
/// stop, and the campaign must finish with the results of a calm run. Throws std::logic_error if a promise is
/// broken. Returns when it finished.
Duration play_fault_schedule(std::uint64_t seed);

/// Throws std::logic_error unless the finished campaign's store lists just the jobs, and holds just the rows,
/// that one slot would give by running the script in order. Samples may have failed only for a cause in the
/// script or the fleet.
void check_results(VirtualFleet& fleet);

}  // namespace troupe
