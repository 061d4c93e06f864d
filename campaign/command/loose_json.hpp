#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// Respells as JSON what programs print in its place: Python's dictionaries, with their tuples and NumPy's
/// scalars; keys without quotes; trailing commas; and numbers such as .5, 5. and +5. NaN and infinities
/// become null. Anything else stays as it is, so the result may still be no JSON.
std::string respelt_as_json(std::string_view text);

}  // namespace troupe
