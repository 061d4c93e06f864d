#pragma once

#include "campaign/work/workload_kind.hpp"

namespace troupe {

/// The values of an experiment's `kind`.
std::vector<std::string_view> workload_kind_names();

/// Both throw Error for a name that this build does not know.
const WorkloadKind& workload_kind(std::string_view name);
const WorkloadKind& kind_that_runs(const Recipe& recipe);

/// For a recipe of `Shape::sequential`, and of any other shape.
std::unique_ptr<Sequence> make_sequence(const Recipe& recipe, NodeStorage& storage);
std::unique_ptr<Runner> make_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
