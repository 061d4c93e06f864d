#pragma once

#include <memory>
#include <optional>

#include "campaign/workloads/command/launcher.hpp"

namespace troupe {

/// Runs a user's program once for each sample, or once for a whole chunk.
class CommandRunner final : public Runner {
 public:
  CommandRunner(const Recipe& recipe, NodeStorage& storage) : launcher_(recipe, storage) {}

  void run(Range samples, Output& output, Attempt& attempt) override;

  /// Lays out the files of one process and runs it to its end. Gives the cause if it fails.
  std::optional<ProcessFailure> run_process(Range samples, Sandbox& sandbox, OutputSink& sink,
                                            Attempt& attempt);

 private:
  ProgramLauncher launcher_;
};

std::unique_ptr<Runner> make_command_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
