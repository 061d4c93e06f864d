#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "campaign/coordination/channel.hpp"
#include "campaign/coordination/ledger.hpp"
#include "policies/dispatch/site_estimate.hpp"

namespace troupe {

struct Lease;

/// What any chunk costs in messages, thread switches and storage.
inline constexpr double dispatch_overhead_s = 0.001;

/// A node, as the coordinator knows it. The record outlives its sessions.
struct Node {
  enum class State { active, leaving, set_aside, left, lost };

  /// A file that has come ahead of its result.
  struct Upload {
    Batch::Upload id = 0;
    std::uint64_t size_bytes = 0;
    std::unique_ptr<Hasher> hasher;
    Digest hash;  ///< Once it is finished.

    void finish() { hash = std::exchange(hasher, nullptr)->digest(); }
  };

  NodeId id{};
  std::uint32_t index = 0;  ///< In the order of joining.
  std::string name;
  std::uint32_t slots = 0;
  std::uint64_t memory_bytes = 0;
  std::optional<Duration> wall_time_end;

  State state = State::lost;
  std::string reason;       ///< Its last failure, or why it was set aside.
  std::string waiting_for;  ///< See `Heartbeat`.
  std::uint32_t session = 0;
  std::optional<Channel> channel;  ///< While it is connected.
  Duration heard_at{};
  /// From a rejoin until its next heartbeat, which follows the results that it kept. It gets no work
  /// meanwhile.
  bool catching_up = false;
  std::vector<Upload> uploads;
  std::vector<std::uint64_t> stored;  ///< Results that it has yet to hear are durable.

  SiteEstimate estimate;
  std::uint64_t samples_done = 0;
  std::uint32_t failures_in_a_row = 0;
  std::uint32_t failures_disproved = 0;  ///< Of those, how many another node has since run well.
  bool has_succeeded = false;
  bool has_progressed = false;  ///< See `NodeStatus`.
  /// Its failures since its last success at work with side effects.
  struct Streak {
    std::uint32_t failures = 0;
    std::uint32_t trials = 0;    ///< Those that followed successes elsewhere.
    std::uint64_t trial_at = 0;  ///< The fleet's count of successes at which it may try again.
  } streak;
  std::uint32_t seats = 0;
  double checks_due = 1;  ///< Grows by the quorum's share with each result. The first is always checked.
  bool idle = false;      ///< Whether it is in the dispatcher's list of such nodes.

  // A node starts its chunks in the order given, as cores and memory allow, and these follow it.
  std::vector<Lease*> running;
  std::deque<Lease*> queued;
  std::uint32_t cores_taken = 0;
  std::uint64_t memory_taken = 0;
  double queued_s = 0;

  /// Four missed heartbeats: it gets no more work, and what it holds counts as late.
  bool silent(Duration now) const { return now - heard_at > 4 * heartbeat_interval; }
  bool usable(Duration now) const { return state == State::active && !silent(now); }
  bool could_hold(const Recipe& recipe) const {
    return recipe.cores <= slots && recipe.memory_bytes <= memory_bytes;
  }
  bool may_run(const Account& account) const;
  bool has_room(const Recipe& recipe) const {
    return cores_taken + recipe.cores <= slots && memory_taken + recipe.memory_bytes <= memory_bytes;
  }
  std::uint32_t free_slots() const { return slots - std::min(cores_taken, slots); }
  /// How many slots play the parts of each of its sequences, once `more` have joined those that it runs.
  double slots_for_sequence(std::uint32_t parts, std::uint32_t more) const;
  double round_trip_s() const { return estimate.round_trip_s.mean_or(0); }
  /// It is sent its next chunks this long before it should need them.
  double lookahead_s() const { return 2 * round_trip_s() + to_seconds(tick_interval); }
};

/// Every node that has joined this run, and their sums.
class Fleet {
 public:
  struct Power {
    double slots = 0;
    double speed = 0;    ///< Summed over the slots.
    double delay_s = 0;  ///< Summed over the slots.
    std::uint32_t nodes = 0;
  };

  Node* find(NodeId id);
  /// Makes the name unique among the connected nodes.
  Node& add(NodeId id, const std::string& name);

  std::deque<Node>& nodes() { return nodes_; }
  const std::deque<Node>& nodes() const { return nodes_; }

  /// Sums up the usable nodes again.
  void measure(Duration now);
  /// Adds a node that has just joined to the sums.
  void count(const Node& node);
  const Power& power() const { return power_; }

  /// A node that is not measured yet is taken to be like the rest.
  double speed(const Node& node) const { return node.estimate.speed_or(usual_speed_); }
  double usual_speed() const { return usual_speed_; }

  QueuedSlots queued;

 private:
  std::deque<Node> nodes_;
  std::unordered_map<NodeId, Node*> by_id_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, std::vector<Node*>> by_wanted_name_;
  Power power_;
  double usual_speed_ = 1;
};

}  // namespace troupe
