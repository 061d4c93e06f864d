#pragma once

#include <map>
#include <string>
#include <vector>

#include "campaign/coordination/chunk_sizer.hpp"
#include "campaign/coordination/coordinator_options.hpp"
#include "campaign/coordination/deadlines.hpp"
#include "campaign/coordination/failures.hpp"
#include "campaign/coordination/forecast.hpp"
#include "campaign/coordination/quorum.hpp"
#include "campaign/coordination/spreading.hpp"
#include "campaign/coordination/tail.hpp"

namespace troupe {

/// Decides which samples go to which node, and learns from the results what they cost.
class Dispatcher {
 public:
  Dispatcher(const CoordinatorOptions& options, Ledger& ledger, Journal& journal, Fleet& fleet,
             CoordinatorIo& io);

  void on_released(Account& account, Duration now);
  void on_joined(Node& node, const std::vector<Hello::Running>& running, Duration now);
  /// Gives the ledger what it lacks of the result. `uploads` has one entry for each of the output's files.
  void on_result(Node& node, Account& account, const Result& result,
                 const std::vector<Batch::Upload>& uploads, Duration now);
  /// The node will finish nothing more of what it holds.
  void on_gone(Node& node, Duration now);
  void on_tick(Duration now);

  /// Hands out work wherever the events since the last call have made room.
  void dispatch(Duration now);
  void before_commit() { quorum_.before_commit(); }
  /// Whether results wait to be revoked, so that the campaign may not end.
  bool busy() const { return quorum_.busy(); }
  /// Hands out nothing more.
  void halt() { halted_ = true; }

  /// Checkpoints of a sample are kept from one attempt at a time.
  bool is_first_attempt(const Node& node, AttemptId attempt);
  std::string idle_reason(const Node& node, Duration now);
  /// Why the campaign cannot go on, if it cannot.
  std::optional<std::string> find_dead_end(Duration now);
  void describe(Status& status, Duration now);

  /// Throws std::logic_error unless each sample that the ledger lacks is in exactly one place. For tests.
  void check_consistency();

 private:
  /// Whether a sequence's result goes on from another state than the stored one.
  bool strays(const Account& account, const Result& result) const;
  /// `uploads` are those of its output.
  void take_result(Node& node, Account& account, const Result& result,
                   const std::vector<Batch::Upload>& uploads, Duration now);
  /// Returns how many of the result's samples the ledger took.
  std::uint64_t store(Node& node, Account& account, const Result& result,
                      const std::vector<Batch::Upload>& uploads, Duration now);
  void measure(Lease& lease, const Result& result, Duration now);
  void learn_from_losers(const Chunk& chunk, Duration now);
  void retire_chunks(Account& account, Range range, const Node& winner, Duration now);
  void end_unfinished(Lease& lease, bool may_have_run, Duration now);
  void adopt(Node& node, const Hello::Running& running, Duration now);
  void set_aside(Node& node, const std::string& reason, Duration now);
  void end_errands(Duration now);
  void end_at_deadline(Account& account, Duration now);

  bool may_dispatch(Duration now);
  void fill(Node& node, bool with_spares, Duration now);
  void note_if_idle(Node& node);
  void fill_idle_nodes(Duration now);
  void call_off_bad_guesses(Duration now);
  void sweep(Duration now);
  static bool wants_spare(const Node& node, Duration now);
  Account* yardstick_for(const Node& node, const Account& account);
  bool suits(const Node& node, const Account& account, Duration now);
  bool is_quick_enough(const Node& node, const Account& account, Duration now);
  bool has_seat(const Node& node, const Account& account, Duration now) const;

  void grant(Chunk& chunk, Node& node, Duration now);
  void use_idle_slots(Duration now);

  const CoordinatorOptions& options_;
  Ledger& ledger_;
  Fleet& fleet_;
  Backlog backlog_;
  Leases leases_;
  Deadlines deadlines_;
  ChunkSizer sizer_;
  Failures failures_;
  Tail tail_;
  Spreading spreading_;
  Quorum quorum_;
  Forecast forecast_;
  std::map<std::uint32_t, Node*> seats_;
  std::multimap<Duration, Account*> holds_;  ///< When each job on hold stops waiting for word.
  std::map<AttemptId, Node*> guesses_;       ///< The attempts at chunks that have a `patience`.
  std::vector<Node*> to_fill_;
  /// The nodes that had a free slot when last seen, the fastest and nearest first.
  std::map<std::tuple<double, double, std::uint32_t>, Node*> idle_;

  bool sweep_is_due_ = false;
  bool begun_ = false;
  bool halted_ = false;
};

}  // namespace troupe
