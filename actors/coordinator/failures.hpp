#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "actors/coordinator/internal_jobs.hpp"
#include "actors/coordinator/leases.hpp"
#include "actors/coordinator/ledger.hpp"
#include "actors/coordinator/node_health.hpp"

namespace troupe {

/// Decides whether a failed sample is tried again, and when to give up on a job or on the campaign. It
/// reports `DeadEnd`.
class Failures {
 public:
  Failures(Ledger& ledger, InternalJobs& internal_jobs, const Backlog& backlog, Leases& leases,
           const Fleet& fleet, NodeHealth& health, DispatchEvents& events);

  void on_released(const ReleasedJob& job, Duration now);
  /// Ends the lease. Empties `left` if the failure is final, and those files are stored.
  void on_failed(const Lease& lease, const Result::Failed& failed, Batch::FailedFiles& left, Duration now);
  /// Gives up on the paused jobs and experiments that have nothing out any more, and still no success.
  void on_tick(Duration now);
  /// Closes the chunk.
  void fail_for_good(const Chunk& chunk, const Node& node, const std::string& cause, Duration now,
                     Batch::FailedFiles* left = nullptr);

  /// Whether the job gets no fresh work until its samples that are out, or its experiment's, have ended.
  bool is_paused(const JobState& job) const;

 private:
  bool looks_hopeless(std::uint32_t experiment) const;
  /// Returns null if the sample is no longer wanted.
  const Chunk* narrow_to_sample(const Chunk& held, std::uint64_t sample, Duration now);
  void give_up(const ReleasedJob& job, Duration now);

  Ledger& ledger_;
  InternalJobs& internal_jobs_;
  const Backlog& backlog_;
  Leases& leases_;
  const Fleet& fleet_;
  NodeHealth& health_;
  DispatchEvents& events_;
  std::vector<std::uint32_t> jobs_failed_;                               ///< In this run, by experiment.
  std::unordered_map<const ReleasedJob*, std::uint32_t> chunks_failed_;  ///< In this run.
  std::vector<const ReleasedJob*> paused_;
};

}  // namespace troupe
