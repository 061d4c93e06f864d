#pragma once

#include "actors/protocol/messages.hpp"

namespace troupe {

/// This build, with the hash of a few noisy episodes that it has just simulated. A faulty compiler or
/// processor shows there, where the fingerprint of the sources cannot.
Build this_build();

}  // namespace troupe
