#pragma once

#include <deque>
#include <list>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "campaign/coordination/backlog.hpp"
#include "campaign/coordination/fleet.hpp"

namespace troupe {

/// Samples of one job that have left the backlog. A job's chunks never overlap, and each sample that the
/// ledger lacks is in one of them or in the backlog.
struct Chunk {
  using Pace = std::pair<const Node*, double>;

  Account* account = nullptr;
  Range range;                       ///< Shrinks as results come, and when it is split.
  std::vector<Lease*> leases;        ///< The first and its copies. With none, it waits to be tried again.
  std::optional<Duration> patience;  ///< How long an attempt may run, if its size rests on a guess.
  std::uint32_t tries = 0;
  std::vector<Node*> failed_on;
  /// For a sequence: the seconds a round took on the nodes that have lost a race for it.
  std::vector<Pace> paces;
  std::vector<std::string> experience;  ///< For the merge of a round that was spread.
  std::list<Chunk*>* line = nullptr;    ///< Where it waits, if it does.
  std::list<Chunk*>::iterator place;

  bool runs_on(const Node& node) const;
};

/// One attempt at a chunk, as the coordinator follows it.
struct Lease {
  AttemptId id{};
  Node* node = nullptr;
  Chunk* chunk = nullptr;
  Range range;                ///< As it was handed out.
  std::uint64_t reached = 0;  ///< The end of what it has handed back.
  std::uint64_t samples_kept = 0;
  Duration granted_at{};
  std::optional<Duration> started_at;
  Duration heard_at{};  ///< Its start, or its last result.
  double sample_s = 0;  ///< Expected on this node, then measured; 0 if unknown.
  double startup_s = 0;
  double queued_s = 0;  ///< Its share of `Node::queued_s`.
  bool copy = false;
  bool measured = false;
  bool was_late = false;

  /// From `heard_at` to its end, if all goes as expected.
  double expected_s() const { return (reached == range.first ? startup_s : 0) + samples_left_s(); }
  double samples_left_s() const;
};

/// Who holds which samples. It keeps chunks, leases, the backlog and the nodes' queues in step, and tells the
/// nodes; it decides nothing.
class Leases {
 public:
  using Outcome = AttemptRecord::Outcome;

  /// `elapsed_before` is the campaign's running time when the clock read zero.
  Leases(Backlog& backlog, Fleet& fleet, Journal& journal, std::uint32_t run, Duration elapsed_before)
      : backlog_(backlog), fleet_(fleet), journal_(journal), run_(run), elapsed_before_(elapsed_before) {}

  /// Takes `range` out of the backlog.
  Chunk& open(Account& account, Range range);
  /// Cancels its leases, and returns what the ledger still lacks of it to the backlog.
  void close(Chunk& chunk, Duration now);
  /// Closes all of a job's chunks, and takes it out of the backlog.
  void withdraw(Account& account, Duration now);
  /// Makes a chunk that was just opened wait for a node.
  void park(Chunk& chunk);
  /// Returns the chunks that were parked since the last call to the backlog, but for those that must keep
  /// their shape. Returns whether any of those stay.
  bool sort_parked(Duration now);
  /// Looks at a few parked chunks, and at others the next time.
  Chunk* find_parked(const std::function<bool(const Chunk&)>& suits);
  /// Gives the samples from `first` on a chunk of their own.
  Chunk& split(Chunk& chunk, std::uint64_t first);
  std::vector<Chunk*> overlapping(const Account& account, Range range);

  void grant(Chunk& chunk, Node& node, Duration now);
  /// Records an attempt that the node is running already.
  void adopt(Chunk& chunk, Node& node, const Hello::Running& running, Duration now);
  /// A chunk that loses its last lease this way is parked.
  void end(Lease& lease, Outcome outcome, Duration now);
  /// The node has reported on a lease, so it has started whatever was expected.
  void mark_started(Lease& lease, Duration now);

  Lease* find(AttemptId id, const Node& node);
  bool knows(AttemptId id) const { return leases_.contains(id); }
  std::size_t lease_count() const { return leases_.size(); }
  std::size_t chunk_count() const { return chunk_count_; }
  std::size_t parked_count() const { return parked_.size(); }
  /// Nodes that have lost a lease since the last call.
  std::vector<Node*> take_freed();

 private:
  Lease& record(AttemptId id, Chunk& chunk, Node& node, Duration now);
  static void send_order(const Lease& lease);
  static void unpark(Chunk& chunk);
  void write_history(const Lease& lease, Outcome outcome, Duration now);
  void put_in_doubt(const Chunk& chunk, const Node& node);
  void start_queued(Node& node, Duration now);
  std::map<std::uint64_t, Chunk>& chunks_of(const Account& account);

  Backlog& backlog_;
  Fleet& fleet_;
  Journal& journal_;
  std::uint32_t run_;
  Duration elapsed_before_;
  std::uint32_t granted_ = 0;
  std::deque<std::map<std::uint64_t, Chunk>> chunks_;  ///< By `Account::index`, then by the chunk's end.
  std::size_t chunk_count_ = 0;
  std::unordered_map<AttemptId, Lease> leases_;
  std::list<Chunk*> parked_;
  std::list<Chunk*> unsorted_;
  std::vector<Node*> freed_;
};

}  // namespace troupe
