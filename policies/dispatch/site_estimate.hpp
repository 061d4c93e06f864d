#pragma once

#include <cmath>

#include "policies/dispatch/recent_mean.hpp"

namespace troupe {

/// What has been measured of one node. Costs are kept per cell and speed per node, so a new node or a new
/// cell needs one measurement, not one for each pair.
struct SiteEstimate {
  RecentMean slowness{
      0.5};  ///< One over speed, so that a slow spell weighs as much as the time that it took.
  RecentMean round_trip_s{0.7};
  RecentMean bandwidth_bytes_per_s{0.7};
  RecentMean load{0.7};  ///< Runnable processes for each of the machine's cores.
  RecentMean failure_rate{0.9};

  double speed_or(double fallback) const { return 1 / slowness.mean_or(1 / fallback); }
};

/// The slots of pilots that wait in batch queues. They get no work yet, but chunks leave them their share.
struct QueuedSlots {
  double slots = 0;
  double total_wait_s = 0;  ///< How much longer each is expected to wait, summed.

  /// `queue_s` is the queue's measured time. A pilot that has outstayed it by some time may take as long
  /// again.
  void add(double pilot_slots, double waited_s, const RecentMean& queue_s) {
    slots += pilot_slots;
    total_wait_s += pilot_slots * std::abs(queue_s.mean_or(0) - waited_s);
  }
};

}  // namespace troupe
