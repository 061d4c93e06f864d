#pragma once

#include <string>

#include "campaign/workloads/command/settings.hpp"

namespace troupe {

/// Ships the Python file at `path`, and the modules in or below its folder that its `import` statements name,
/// and theirs in turn. Returns the file's name in the working folder.
std::string ship_with_imports(const std::string& path, const Place& place, Inputs& inputs, InputSet& shipped);

}  // namespace troupe
