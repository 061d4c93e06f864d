#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "actors/coordinator/coordinator_options.hpp"
#include "actors/coordinator/internal_jobs.hpp"
#include "actors/coordinator/leases.hpp"
#include "actors/coordinator/ledger.hpp"

namespace troupe {

/// Runs a share of each node's results again on a second node. A third settles a disagreement. The loser is
/// set aside, and all its results that no other node has confirmed are done again. It reports
/// `NodeProvedBad`, `LoserKnownToStore`, `ResultUnprovable` and `DeadEnd`.
///
/// A result is stored at once, but its job does not finish before its checks do. Open checks and the losers'
/// names are kept in the note "quorum", in the same batch as the results that they concern.
class Quorum {
 public:
  Quorum(const CoordinatorOptions& options, Ledger& ledger, InternalJobs& internal_jobs, Journal& journal,
         Backlog& backlog, Leases& leases, const Fleet& fleet, CoordinatorIo& io, DispatchEvents& events);

  /// A node's first result is always checked.
  void add_node(const Node& node) { checks_due_.reset(node, 1); }
  /// Takes up the job's checks from an earlier run.
  void on_released(const ReleasedJob& job, Duration now);
  /// The ledger is about to store this part of the result.
  void on_storing(const Node& node, const ReleasedJob& job, const Result& result, Range part, Duration now);
  void on_check_ended(const InternalJob& ended, Duration now);
  void on_loser_known_to_store(Duration now);
  /// Gives up on checks that no node is left to run.
  void on_tick(Duration now);
  void revoke(const std::vector<Batch::JobRange>& results, Duration now);
  /// Adds the note to the batch, if it has changed.
  void before_commit();

  bool enabled() const { return options_.dispatch.quorum > 0; }
  /// Whether results wait to be revoked, so that the campaign may not end.
  bool busy() const { return !losers_.empty(); }
  /// Whether fresh work should wait, so that open checks stay few.
  bool is_behind() const;
  /// Why the results of the node with this name count for nothing; null if they do count.
  const std::string* why_outvoted(const std::string& node) const;

 private:
  struct Vote {
    std::string node;
    Digest digest;
  };
  struct Check {
    std::uint64_t end = 0;
    std::vector<Vote> votes;      ///< The first is the stored result's.
    std::optional<FileRef> from;  ///< A sequence's state before the range.
    const InternalJob* job = nullptr;
    Duration servable_at{};  ///< When a node that could run it was last seen.
  };
  /// A job and a first sample.
  using Key = std::pair<Digest, std::uint64_t>;
  using Checks = std::map<Key, Check>;
  struct Loser {
    std::string node;
    Key check;
  };

  void restore(const Value& note);
  void ask_for_vote(const ReleasedJob& job, const Key& key, Check& check, Duration now);
  std::vector<InternalJob::Delivery> close_job(Check& check, Duration now);
  Checks::iterator close(Checks::iterator check, Duration now);
  void outvote(const Loser& loser, const std::string& reason);
  void await_store();
  std::string describe(const Key& key, const Check& check) const;

  const CoordinatorOptions& options_;
  Ledger& ledger_;
  InternalJobs& internal_jobs_;
  Journal& journal_;
  Backlog& backlog_;
  Leases& leases_;
  const Fleet& fleet_;
  CoordinatorIo& io_;
  DispatchEvents& events_;
  PerNode<double> checks_due_;  ///< Grows by the quorum's share with each result.
  Checks checks_;
  std::map<Digest, RangeSet> confirmed_;
  std::map<std::string, std::string> reasons_;  ///< By the name of each node that was outvoted.
  std::deque<Loser> losers_;                    ///< Whose results are not revoked yet.
  Duration watched_at_{};
  bool note_is_stale_ = false;
  bool warned_ = false;
};

}  // namespace troupe
