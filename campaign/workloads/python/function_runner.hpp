#pragma once

#include <memory>

#include "campaign/work/runner.hpp"

namespace troupe {

inline constexpr const char* python_runner_name = "python";

/// Each sample is one call of a user's Python function.
std::unique_ptr<Runner> make_function_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
