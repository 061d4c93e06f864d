#pragma once

#include <cstdint>
#include <vector>

#include "sim/engine/fleet.hpp"
#include "sim/engine/trace.hpp"

namespace troupe {

/// The record of each try at a task, and what may happen to it while it computes: failure and drifting speed.
class Attempts {
 public:
  explicit Attempts(const Scenario& scenario);
  void reset(const Luck& luck);

  /// Returns whether the try will succeed, unless its VM is lost.
  bool open(TaskId task, VmId id, const Vm& vm, Duration now);
  /// How often the task was tried before.
  std::uint32_t turn(TaskId task) const { return tasks_[task].turn; }
  /// The task begins to compute. Returns how long that will go on, given what it would take undisturbed.
  double compute(TaskId task, VmId id, Duration now, double length_us);
  /// Returns whether the task is done. Throws EpisodeFailure if it is not and may not be tried again.
  bool close(TaskId task, Duration now, bool interrupted);

  /// Appends the tasks that are open on the VM.
  void list_open(VmId id, std::vector<TaskId>& tasks) const;
  const std::vector<TaskAttempt>& log() const { return log_; }
  std::uint32_t failures() const { return failures_; }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{};

  struct TaskRecord {
    std::uint32_t latest = none;
    std::uint32_t turn = 0;
    std::uint32_t failures = 0;
  };

  /// A span in which a VM's speed holds still.
  struct DriftSpan {
    std::uint32_t turn = 0;
    double speed = 1;
    double end_us = 0;
  };

  struct VmRecord {
    std::uint32_t number = none;
    std::uint32_t latest = none;
    DriftSpan span;
  };

  /// The share of its runtime after which the task's current try fails. From 1 on, it does not.
  double failure_share(TaskId task) const;
  DriftSpan next_span(const DriftSpan& span, std::uint32_t vm_number) const;
  double with_drift(VmRecord& vm, double now_us, double length_us) const;

  const Scenario& scenario_;
  const Cloud& cloud_;
  std::vector<TaskAttempt> log_;
  std::vector<std::uint32_t> earlier_on_vm_;  ///< By entry of `log_`: the VM's attempt before it.
  std::vector<TaskRecord> tasks_;
  std::vector<VmRecord> vms_;
  Draws failure_draws_, drift_draws_;
  std::uint32_t failures_ = 0;
};

}  // namespace troupe
