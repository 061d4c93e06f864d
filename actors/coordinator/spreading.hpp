#pragma once

#include <map>
#include <vector>

#include "actors/coordinator/internal_jobs.hpp"
#include "actors/coordinator/leases.hpp"

namespace troupe {

/// Spreads the parts of a sequence's rounds over idle nodes, when a round takes far longer than the messages
/// that this costs.
///
/// A spread round is an internal job whose samples are the parts, played against the hash of the last state,
/// and then a chunk of one round that carries their experience to a merge. No node keeps anything between the
/// steps, so any of them may be lost.
class Spreading {
 public:
  Spreading(InternalJobs& internal_jobs, Backlog& backlog, Leases& leases, const Fleet& fleet)
      : internal_jobs_(internal_jobs), backlog_(backlog), leases_(leases), fleet_(fleet) {}

  /// Takes the sequences that would gain from the idle nodes away from their holders. Returns whether any
  /// did.
  bool use_idle_slots(const std::vector<const Node*>& idle, Duration now);
  void on_tick(Duration now);
  void on_round_ended(const InternalJob& round, Duration now);
  /// The ledger has taken more of the job's rounds.
  void on_advanced(const JobState& job, Duration now);
  /// Leaves the job to one node again, for good.
  void give_up(const JobState& job, Duration now);

  bool is_spread(const JobState& job) const;
  /// False if the job is a spread round, and the node would end a part after all others could.
  bool is_in_time(const Node& node, const JobState& job, Duration now) const;

 private:
  struct Spread {
    bool active = false;
    const InternalJob* round = nullptr;
    /// A node that would end a part later than this gets none until `anyone_from`.
    Duration end_by{};
    Duration anyone_from{};
    double work_s = 0;  ///< Of the last round, at speed 1.
    Duration round_began_at{};
    std::uint32_t slow_rounds = 0;  ///< In a row, that one node would have played sooner.
    std::uint32_t stops = 0;
    Duration rest_until{};
  };

  void set_end_by(Spread& spread, Duration now);
  double best_node_speed(const JobState& job, Duration now) const;
  void begin_round(const ReleasedJob& job, Spread& spread, Duration now);
  std::vector<InternalJob::Delivery> close_round(Spread& spread, Duration now);
  void stop(const JobState& job, Spread& spread, Duration now);

  InternalJobs& internal_jobs_;
  Backlog& backlog_;
  Leases& leases_;
  const Fleet& fleet_;
  std::map<std::uint32_t, Spread> spreads_;  ///< By the released job's index.
  std::uint32_t active_ = 0;
};

}  // namespace troupe
