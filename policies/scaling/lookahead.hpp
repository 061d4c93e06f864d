#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/engine/episode.hpp"

namespace troupe {

/// Explores what follows an episode's ready and running tasks. Its cost grows with the part of the graph that
/// it visits, and not with the rest.
class Lookahead {
 public:
  void begin(const Episode& episode);

  /// Starts an exploration, and returns the ready and running tasks.
  std::span<const TaskId> frontier(const Episode& episode);

  /// Supposes that `task` ends at `end_us`. For each child that this would release, calls `on_release` with
  /// the child and the last of its parents' ends.
  template <class OnRelease>
  void suppose_done(const Episode& episode, TaskId task, double end_us, OnRelease on_release) {
    for (const TaskId child : episode.graph().children(task)) {
      Prediction& predicted = predictions_[child];
      if (predicted.parents++ == 0) touched_.push_back(child);
      predicted.start_us = std::max(predicted.start_us, end_us);
      if (predicted.parents == episode.unfinished_parents(child)) on_release(child, predicted.start_us);
    }
  }

  /// Places each task as soon as it could start, for `horizon` from now. Runtimes are the graph's times
  /// `slowness`. Returns the most cores in use at once.
  std::int64_t lay_out(const Episode& episode, Duration horizon, double slowness);

  /// A task that `lay_out` placed, from now and cut off at the horizon.
  struct PlannedTask {
    TaskId task;
    double start_us;
    double end_us;
  };
  std::span<const PlannedTask> planned() const { return planned_; }
  /// Until then, the passing of time alone leaves the last layout as it is.
  Duration steady_until() const { return steady_until_; }

 private:
  struct Prediction {
    std::uint32_t parents = 0;
    double start_us = 0;
  };

  std::vector<TaskId> frontier_;
  std::size_t released_seen_ = 0;
  std::vector<Prediction> predictions_;  ///< By task. Not 0 only for those in `touched_`.
  std::vector<TaskId> touched_;
  std::vector<PlannedTask> planned_;
  Duration steady_until_ = never;
};

}  // namespace troupe
