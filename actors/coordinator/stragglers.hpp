#pragma once

#include <functional>
#include <map>

#include "actors/coordinator/leases.hpp"
#include "policies/dispatch/recent_mean.hpp"

namespace troupe {

/// Puts idle slots to use once the backlog has nothing for them: it recalls chunks that are stuck in a queue,
/// and splits or copies the ones that are expected to end last.
class Stragglers {
 public:
  /// Whether the node may start this job now.
  using Suits = std::function<bool(const Node&, const JobState&)>;

  Stragglers(const Backlog& backlog, Leases& leases, const Fleet& fleet)
      : backlog_(backlog), leases_(leases), fleet_(fleet) {}

  /// Returns whether any chunk went back to the backlog.
  bool recall_stuck(Duration now);
  /// `idle` starts with the fastest.
  void help_late_chunks(const std::vector<const Node*>& idle, const Suits& suits, Duration now);
  /// Ends the race between a sequence's copies, as far as their pace is known.
  void drop_laggards(const Chunk& chunk, Duration now);
  /// Frees the slots of the copies that were made only because those were idle.
  void recall_spare_copies(Duration now);

  /// Counts towards the share of chunks that end on time.
  void on_lease_over(bool on_time) { on_time_.add(on_time ? 1 : 0); }

 private:
  /// What is expected of a chunk, going by the lease that should end first.
  struct Outlook {
    const Chunk* chunk = nullptr;
    double left_s = 0;
    double sample_s = 0;
    std::uint64_t position = 0;  ///< The sample that it is probably on.
    bool late = false;

    bool operator<(const Outlook& other) const { return left_s < other.left_s; }
  };

  Outlook outlook_of(const Lease& lease, Duration now);
  Outlook outlook_of(const Chunk& chunk, Duration now);
  double sample_s_on(const Chunk& chunk, const Node& node) const;
  const Chunk* help(const Outlook& outlook, const Node& node, bool wants_copies, Duration now);

  const Backlog& backlog_;
  Leases& leases_;
  const Fleet& fleet_;
  RecentMean on_time_{0.98};
  std::map<AttemptId, const Node*> spare_copies_;
};

}  // namespace troupe
