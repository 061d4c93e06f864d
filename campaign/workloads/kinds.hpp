#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "campaign/work/runner.hpp"
#include "campaign/work/workload.hpp"

namespace troupe {

/// The values of an experiment's `kind`.
std::vector<std::string_view> workload_kinds();
std::unique_ptr<Workload> make_workload(std::string_view kind);

/// For a recipe of `Shape::sequential` and of any other shape. Both throw Error for an unknown runner.
std::unique_ptr<Sequence> make_sequence(const Recipe& recipe, NodeStorage& storage);
std::unique_ptr<Runner> make_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
