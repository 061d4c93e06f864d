#include "policies/scaling/lookahead.hpp"

#include <algorithm>
#include <array>

namespace troupe {

void Lookahead::begin(const Episode& episode) {
  frontier_.clear();
  released_seen_ = 0;
  predictions_.resize(episode.graph().size());
}

std::span<const TaskId> Lookahead::frontier(const Episode& episode) {
  for (const TaskId task : touched_) predictions_[task] = {};
  touched_.clear();
  const auto newly_released = episode.released().subspan(released_seen_);
  frontier_.insert(frontier_.end(), newly_released.begin(), newly_released.end());
  released_seen_ = episode.released().size();
  std::erase_if(frontier_, [&](TaskId task) { return episode.is_done(task); });
  return frontier_;
}

std::int64_t Lookahead::lay_out(const Episode& episode, Duration horizon, double slowness) {
  // Counting the cores at set instants spares a sort of all starts and ends.
  constexpr std::size_t instants = 64;
  const double horizon_us = to_microseconds(horizon);
  const double instants_per_us = instants / horizon_us;
  std::array<std::int64_t, instants + 1> changes{};
  const auto change_at = [&](double time_us) -> std::int64_t& {
    return changes[static_cast<std::int64_t>(time_us * instants_per_us)];
  };

  const auto& nodes = episode.graph().nodes;
  planned_.clear();
  double soonest_us = unlimited;
  for (const TaskId task : frontier(episode)) {
    const Duration spent = episode.is_running(task) ? episode.now() - episode.started_at(task) : Duration{};
    const double left_us = std::max(0.0, nodes[task].work_us * slowness - to_microseconds(spent));
    planned_.push_back({task, 0, left_us});
    if (left_us > 0) soonest_us = std::min(soonest_us, left_us);
  }
  steady_until_ = soonest_us == unlimited ? never : episode.now() + from_microseconds(soonest_us) - horizon;
  for (std::size_t next = 0; next < planned_.size(); ++next) {
    const TaskId task = planned_[next].task;
    const double end_us = planned_[next].end_us;
    if (end_us >= horizon_us) {
      planned_[next].end_us = horizon_us;
      continue;
    }
    change_at(end_us) -= nodes[task].cores;
    suppose_done(episode, task, end_us, [&](TaskId child, double start_us) {
      change_at(start_us) += nodes[child].cores;
      planned_.push_back({child, start_us, start_us + nodes[child].work_us * slowness});
    });
  }

  std::int64_t cores = episode.demand();
  std::int64_t peak = cores;
  if (planned_.size() == frontier_.size()) return peak;
  for (const std::int64_t change : changes) peak = std::max(peak, cores += change);
  return peak;
}

}  // namespace troupe
