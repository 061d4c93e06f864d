#pragma once

#include <cstdint>
#include <vector>

#include "sim/engine/episode.hpp"

namespace troupe {

inline constexpr std::uint32_t default_stages = 12;

/// Cuts an episode into stages that matter about equally. Progress is the mean of four shares: of the tasks
/// released, of the tasks done, of the work done, and of the levels done, each level by its longest task. So
/// a serial part gets its stages too. A level is the tasks whose longest path from a root has the same
/// number of edges.
class StageTracker {
 public:
  StageTracker(const Scenario& scenario, std::uint32_t stages);

  void reset() {
    finished_seen_ = stage_ = 0;
    finished_stages_ = 0;
  }

  /// Catches up with the episode, and says whether that began a new stage.
  bool advance(const Episode& episode) {
    double finished_stages = finished_stages_;
    for (const TaskId task : episode.finished().subspan(finished_seen_)) finished_stages += weights_[task];
    finished_stages_ = finished_stages;
    finished_seen_ = episode.finished().size();
    const std::uint32_t before = stage_;
    progress_ = progress_at(finished_stages_, std::ssize(episode.released()));
    stage_ = stage_at(progress_);
    return stage_ != before;
  }

  std::uint32_t stage() const { return stage_; }
  /// If the workflow is about to widen, the cores of the wider level, and otherwise 0.
  std::int64_t coming_cores() const { return coming_cores_[stage_]; }
  /// How many tasks may end before the next `advance`: as many typical ones as the stage has room for, but
  /// few where few are running, as each may then weigh much.
  std::int64_t stride(std::int64_t demand) const {
    const auto room = static_cast<std::int64_t>((stage_ + 1 - progress_) * tasks_per_stage_);
    return 1 + std::max<std::int64_t>(0, std::min(demand / 3, room));
  }

 private:
  double progress_at(double finished_stages, std::int64_t released) const {
    return finished_stages + release_weight_ * static_cast<double>(released);
  }
  std::uint32_t stage_at(double progress) const {
    return std::min(static_cast<std::uint32_t>(progress), last_stage_);
  }

  std::uint32_t last_stage_ = 0;
  std::vector<double> weights_;  ///< By task, in stages: what its end adds.
  double release_weight_ = 0;
  double tasks_per_stage_ = 0;
  std::vector<std::int64_t> coming_cores_;  ///< By stage.

  std::size_t finished_seen_ = 0;
  double finished_stages_ = 0;
  double progress_ = 0;  ///< In stages.
  std::uint32_t stage_ = 0;
};

}  // namespace troupe
