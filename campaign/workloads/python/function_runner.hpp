#pragma once

#include <memory>

#include "campaign/work/runner.hpp"

namespace troupe {

/// Each sample is one call of a user's Python function.
std::unique_ptr<Runner> make_function_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
