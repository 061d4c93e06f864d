#pragma once

#include <map>
#include <vector>

#include "campaign/coordination/leases.hpp"

namespace troupe {

/// Spreads the parts of a sequence's rounds over idle nodes, when a round takes far longer than the messages
/// that this costs.
///
/// A spread round is an errand whose samples are the parts, played against the hash of the last state, and
/// then a chunk of one round that carries their experience to a merge. No node keeps anything between the
/// steps, so any of them may be lost.
class Spreading {
 public:
  Spreading(Ledger& ledger, Backlog& backlog, Leases& leases, Fleet& fleet)
      : ledger_(ledger), backlog_(backlog), leases_(leases), fleet_(fleet) {}

  /// Takes the sequences that would gain from the idle nodes away from their holders. Returns whether any
  /// did.
  bool use_idle_slots(const std::vector<Node*>& idle, Duration now);
  void on_tick(Duration now);
  void on_parts_ended(Account& errand, Duration now);
  /// The ledger has taken more of the job's rounds.
  void on_advanced(Account& account, Duration now);
  /// Leaves the job to one node again, for good.
  void give_up(Account& account, Duration now);

  bool is_spread(const Account& account) const;

 private:
  struct Spread {
    bool active = false;
    Account* errand = nullptr;
    double work_s = 0;  ///< Of the last round, at speed 1.
    Duration round_began_at{};
    std::uint32_t slow_rounds = 0;  ///< In a row, that one node would have played sooner.
    std::uint32_t stops = 0;
    Duration rest_until{};
  };

  void set_end_by(Account& errand, Duration now);
  double best_node_speed(const Account& account, Duration now) const;
  void begin_round(Account& account, Spread& spread, Duration now);
  void close_errand(Spread& spread, Duration now);
  void stop(Account& account, Spread& spread, Duration now);

  Ledger& ledger_;
  Backlog& backlog_;
  Leases& leases_;
  Fleet& fleet_;
  std::map<std::uint32_t, Spread> spreads_;  ///< By `Account::index`.
  std::uint32_t active_ = 0;
};

}  // namespace troupe
