#pragma once

#include "campaign/work/runner.hpp"
#include "campaign/work/workload.hpp"

namespace troupe {

/// All that the rest of Troupe knows about one value of an experiment's `kind`.
struct WorkloadKind {
  std::string_view name;
  std::unique_ptr<Workload> (*make_workload)() = nullptr;

  /// The `Recipe::runner` that it defines, if any, and how a node makes it. Other kinds may use it too.
  std::string_view runner;
  std::unique_ptr<Runner> (*make_runner)(const Recipe&, NodeStorage&) = nullptr;
  std::unique_ptr<Sequence> (*make_sequence)(const Recipe&, NodeStorage&) = nullptr;

  bool plays_episodes = false;  ///< Its results come from the simulator, and so depend on the build.
  bool trains = false;          ///< It has learning curves and policies.
  bool follows_plan = false;    ///< Its jobs are the tasks of a workflow.
  /// Its samples are runs of a user's program, which takes any swept key as a parameter, except `settings`.
  bool runs_program = false;
  std::span<const std::string_view> settings;
};

template <class Type>
std::unique_ptr<Workload> make_workload() {
  return std::make_unique<Type>();
}

}  // namespace troupe
