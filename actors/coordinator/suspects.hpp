#pragma once

#include <unordered_map>
#include <vector>

#include "actors/coordinator/failures.hpp"

namespace troupe {

/// Finds the samples that take their node down with them. Those that were running at two losses run last,
/// each alone on a node, and fail if that node is lost too.
///
/// A node that leaves, reaches its wall time or comes back blames no sample. Nor does an attempt that has
/// saved a checkpoint, as it got further than the one before.
class Suspects {
 public:
  Suspects(const Ledger& ledger, const Backlog& backlog, Leases& leases, Failures& failures)
      : ledger_(ledger), backlog_(backlog), leases_(leases), failures_(failures) {}

  /// The node has vanished without a word. Ends the leases that may be to blame.
  void on_lost(const Node& node, Duration now);
  void on_rejoined(const Node& node);

  /// Cuts a chunk that runs alone down to what one node should risk.
  void prepare(const Chunk& chunk, Duration now);

 private:
  /// What a lost node may have been running.
  struct Suspect {
    const ReleasedJob* job = nullptr;
    Range range;
    bool was_alone = false;
  };
  struct Loss {
    std::vector<Suspect> suspects;
    bool is_unclear = false;  ///< After its last word, samples were taken from it that may be to blame.
  };

  void isolate(const Chunk& held, Range range, Duration now);
  std::size_t losses_alone(const JobState& job, Range range) const;
  /// Losses whose samples have all succeeded since: they show that nodes here also vanish by themselves.
  std::size_t unexplained_losses() const;

  const Ledger& ledger_;
  const Backlog& backlog_;
  Leases& leases_;
  Failures& failures_;
  std::unordered_map<NodeId, Loss> losses_;
  std::unordered_map<const ReleasedJob*, RangeSet> lost_before_;
};

}  // namespace troupe
