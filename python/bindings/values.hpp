#pragma once

#include <string_view>

#include "python/bindings/module.hpp"
#include "sim/settings/value.hpp"

namespace troupe {

/// Takes None, booleans, numbers, text, paths, mappings, sequences, and NumPy's scalars and arrays. Throws
/// InputError for anything else, with the key under which it stood.
Value from_python(nb::handle object);

/// A number that is not finite becomes NaN.
nb::object to_python(const Value& value);

/// What is not UTF-8 becomes U+FFFD, as in JSON.
nb::str to_python_text(std::string_view text);

}  // namespace troupe
