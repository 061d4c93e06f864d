#pragma once

#include <string_view>

namespace troupe {

std::string_view build_version();

/// The model version and a hash of the sources that decide simulation results, as in "m1_3f9a…". It is the
/// same for any compiler and flags.
std::string_view build_fingerprint();

}  // namespace troupe
