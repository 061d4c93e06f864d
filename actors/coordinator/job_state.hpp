#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/protocol/messages.hpp"
#include "campaign/store/records.hpp"

namespace troupe {

struct ReleasedJob;

/// A job and how far it has come: all that is needed to hand it out, copy it and retry it. `Ledger` owns
/// those that workloads release, and `InternalJobs` those that dispatch makes.
struct JobState : Job, JobProgress {
  JobState() = default;
  JobState(const JobState&) = delete;
  JobState& operator=(const JobState&) = delete;
  virtual ~JobState() = default;

  std::uint32_t experiment = 0;
  std::uint32_t index = 0;         ///< Among its owner's jobs.
  Shape shape = Shape::divisible;  ///< How it is cut, which for an internal job is not its recipe's.
  bool is_adaptive = false;        ///< Dispatch sizes its chunks, though each succeeds or fails as a whole.
  bool holds_up_another = false;   ///< Another job waits for it, so it goes first.
  bool settled = true;             ///< Each sample is done or failed.
  bool given_up = false;           ///< It takes no more results.

  /// The released job that it is, or works for.
  virtual const ReleasedJob& origin() const = 0;
  /// Whether a whole chunk may have this range.
  virtual bool fits_grid(Range range) const = 0;
  virtual bool admits(const std::string& /*node*/) const { return true; }
  /// An attempt at it, as the history of its origin shows it.
  virtual AttemptRecord in_history(AttemptRecord attempt) const { return attempt; }

  /// Null for an internal job.
  const ReleasedJob* as_released() const;
  /// Whether it is a sequence whose rounds several slots can share.
  bool has_parts() const { return shape == Shape::sequential && parts > 1; }
  /// The parts of `range` that are neither done nor failed.
  std::vector<Range> missing(Range range) const;
  /// Why this result cannot be its own, if it cannot.
  std::optional<std::string> find_fault(const Result& result) const;
  /// Whether the result brings samples, a failure or a checkpoint that differs from the last.
  bool is_progress(const Result& result) const;
  /// The parts of a result that it lacks and can use.
  std::vector<Range> wanted(const Result& result) const;
};

/// A job that a workload has released, and whose results are stored.
struct ReleasedJob final : JobState {
  std::uint64_t changed_in = 0;       ///< The last batch that changed its results.
  std::uint64_t checkpointed_in = 0;  ///< The last batch that brought a checkpoint.
  bool on_hold = false;  ///< It may not settle yet: a node may still bring word of a failed sample.
  bool listed = false;   ///< Its workload has released it since it last started.

  const ReleasedJob& origin() const override { return *this; }
  bool fits_grid(Range range) const override;
};

inline const ReleasedJob* JobState::as_released() const { return &origin() == this ? &origin() : nullptr; }

/// What one class keeps for each job.
template <class Type>
class PerJob {
 public:
  Type& operator[](const JobState& job) {
    std::deque<Type>& entries = job.holds_up_another ? internal_ : released_;
    if (entries.size() <= job.index) entries.resize(job.index + 1);
    return entries[job.index];
  }

 private:
  std::deque<Type> released_;
  std::deque<Type> internal_;
};

}  // namespace troupe
