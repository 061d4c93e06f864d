#pragma once

#include "campaign/workloads/command/scratch.hpp"
#include "campaign/workloads/command/supervisor.hpp"

namespace troupe {

struct ProcessFailure {
  std::string cause;
  FailedAt at = FailedAt::run;
};

/// The end of the time that a program may take from now on.
class TimeLimit {
 public:
  /// 0 for none.
  explicit TimeLimit(Duration limit);

  Duration left() const;
  bool has_passed() const { return left() <= Duration::zero(); }
  /// For a program that was killed, at this limit or before.
  ProcessFailure failure() const;

 private:
  Duration limit_;
  std::chrono::steady_clock::time_point end_;
};

/// For a program that ended without success.
ProcessFailure failure_of(const Launch& launch, const Ending& ending, Attempt& attempt);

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
