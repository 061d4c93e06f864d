#pragma once

#include <string>

#include "sim/settings/value.hpp"

namespace troupe {

/// A campaign file that reads back as the table `campaign`, with its keys in the same order. Throws
/// InputError for a null, which TOML lacks, and for a number that is not finite.
std::string campaign_text(const Value& campaign);

}  // namespace troupe
