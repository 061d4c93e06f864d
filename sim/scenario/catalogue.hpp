#pragma once

#include "sim/cloud/cloud.hpp"
#include "sim/scenario/sources.hpp"

namespace troupe {

/// `setting` is a built-in name, the path of a catalogue, a table with either as `name` beside the settings
/// that it overrides, or a whole catalogue.
std::shared_ptr<const Cloud> read_cloud(const Value& setting, Sources& sources);

}  // namespace troupe
