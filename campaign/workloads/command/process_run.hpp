#pragma once

#include "campaign/workloads/command/scratch.hpp"
#include "campaign/workloads/command/supervisor.hpp"

namespace troupe {

struct ProcessFailure {
  std::string cause;
  FailedAt at = FailedAt::run;
};

/// Where the program that computes `samples` keeps its checkpoint.
struct CheckpointFile {
  std::string name;
  Range samples;
  Scratch& scratch;
};

/// Runs a program, from the attempt's checkpoint, until it ends or must be killed. Gives the cause if it
/// fails.
std::optional<ProcessFailure> supervise(const Launch& launch, ProcessSupervisor& supervisor,
                                        Duration time_limit, OutputSink& sink, Attempt& attempt,
                                        const std::optional<CheckpointFile>& checkpoint_file = {});

}  // namespace troupe
