#pragma once

#include <deque>
#include <unordered_map>

#include "actors/coordinator/dispatch_events.hpp"
#include "actors/coordinator/job_state.hpp"

namespace troupe {

/// Work that dispatch does for a released job, and whose results go to no store.
struct InternalJob final : JobState {
  enum class Purpose {
    check,  ///< Runs stored samples again, as one chunk. See `Quorum`.
    round,  ///< Its samples are the parts of one round. See `Spreading`.
  };
  struct Delivery {
    std::string node;
    Output output;
    std::shared_ptr<const std::string> state;
  };

  Purpose purpose = Purpose::check;
  const ReleasedJob* parent = nullptr;
  Range range;
  std::vector<std::string> barred_nodes;
  std::vector<Delivery> deliveries;

  const ReleasedJob& origin() const override { return *parent; }
  bool fits_grid(Range chunk) const override { return chunk == range; }
  bool admits(const std::string& node) const override;
  AttemptRecord in_history(AttemptRecord attempt) const override;
};

/// Owns the internal jobs, and reports `InternalJobEnded`.
class InternalJobs {
 public:
  explicit InternalJobs(DispatchEvents& events) : events_(events) {}

  /// `from` is a sequence's state before `range`.
  const InternalJob& open_check(const ReleasedJob& parent, Range range, const std::optional<FileRef>& from,
                                std::vector<std::string> barred_nodes);
  /// For the parent's next round.
  const InternalJob& open_round(const ReleasedJob& parent);
  /// Returns what was delivered. The job must have no chunk left.
  std::vector<InternalJob::Delivery> close(const InternalJob& job);

  const InternalJob* find(const Digest& id) const;
  const std::unordered_map<Digest, InternalJob*>& open_jobs() const { return open_; }

  void accept(const JobState& job, const Result& result, const std::vector<Range>& parts,
              const std::string& node);
  void fail(const JobState& job, Range range);

 private:
  InternalJob& open(const ReleasedJob& parent, const Digest& id, Range range);
  void settle_if_whole(InternalJob& job);

  DispatchEvents& events_;
  std::deque<std::optional<InternalJob>> jobs_;  ///< By index.
  std::vector<std::uint32_t> free_indexes_;
  std::unordered_map<Digest, InternalJob*> open_;
};

}  // namespace troupe
