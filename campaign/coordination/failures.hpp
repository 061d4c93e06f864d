#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "campaign/coordination/leases.hpp"

namespace troupe {

/// Decides whether a sample or its node is to blame, and when to stop trying.
///
/// A sample that fails is tried on another node if there is one. A node is to blame only for samples that
/// then succeed, so a bad sample sets no healthy node aside. A sample with side effects gets no second
/// opinion, so there a node is to blame when it keeps failing between other nodes' successes.
class Failures {
 public:
  Failures(Ledger& ledger, Backlog& backlog, Leases& leases, Fleet& fleet)
      : ledger_(ledger),
        backlog_(backlog),
        leases_(leases),
        fleet_(fleet),
        jobs_failed_(ledger.plan().experiments.size()) {}

  void on_released(Account& account, Duration now);
  /// Returns whether the lease's node has now proved bad.
  bool on_failed(Lease& lease, const Result::Failed& failed, Duration now);
  void on_succeeded(Node& node, const Account& account);
  /// `winner` has finished a chunk. Returns the nodes that have now proved bad.
  static std::vector<Node*> blame(const Chunk& chunk, const Node& winner);

  /// Whether a node should get no fresh work until other nodes have tried what it failed.
  bool on_probation(const Node& node, Duration now) const;
  /// Whether a node should get none of this job, as it keeps failing at work with side effects.
  bool holds_back(const Node& node, const Account& account, Duration now) const;
  /// Whether a chunk that waits to be tried again may go to this node.
  bool may_retry(const Chunk& chunk, const Node& node, Duration now) const;

  /// Whether the job gets no fresh work until its samples that are out, or its experiment's, have ended.
  bool is_paused(const Account& account) const;
  /// Gives up on the paused jobs that have nothing out any more, and still no success.
  void review_jobs(Duration now);
  /// The same for experiments. It looks at every node.
  void review_experiments();

  /// Why the campaign should stop early, if it should.
  const std::string& hopeless() const { return hopeless_; }

 private:
  enum class Among { all_nodes, unsuspected_nodes };

  bool looks_hopeless(std::uint32_t experiment) const;
  bool has_untried_node(const Chunk& chunk, Among among, Duration now) const;
  bool needs_another_opinion(const Chunk& chunk, Duration now) const;
  void retry_or_fail(Chunk& held, Node& node, const Result::Failed& failed, Duration now);
  bool count_side_effect_failure(Node& node) const;
  void give_up(Account& account, Duration now);
  void fail_for_good(Chunk& chunk, const Node& node, const std::string& cause, Duration now);

  Ledger& ledger_;
  Backlog& backlog_;
  Leases& leases_;
  Fleet& fleet_;
  std::vector<std::uint32_t> jobs_failed_;                          ///< In this run, by experiment.
  std::unordered_map<std::uint32_t, std::uint32_t> chunks_failed_;  ///< In this run, by `Account::index`.
  std::vector<Account*> paused_;
  std::string hopeless_;
  // Of chunks with side effects.
  std::uint64_t successes_ = 0;
  std::uint64_t excused_failures_ = 0;  ///< Their node went on to succeed.
};

}  // namespace troupe
