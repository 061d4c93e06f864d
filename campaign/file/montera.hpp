#pragma once

#include <string_view>

#include "sim/settings/value.hpp"

namespace troupe {

/// A Montera job template as the campaign that `parse_toml` would give. Throws InputError.
Value montera_campaign(std::string_view text, std::string_view file);

}  // namespace troupe
