#pragma once

#include <span>
#include <vector>

#include "sim/trace/history.hpp"

namespace troupe {

/// Each task's place among the starts and among the ends of each run.
///
/// A queue hides when a task became ready, but if it is first in, first out, it keeps the order: in the runs
/// where its parent ends early among the ends, the task starts early among the starts.
class QueueOrder {
 public:
  /// `history` has more than three runs.
  explicit QueueOrder(const History& history);

  /// The fewest `candidates` whose last end foretells the place of `child` better than chance could, or none.
  std::vector<TaskId> foretell(TaskId child, std::span<const TaskId> candidates);

  /// Whether the tasks foretold so far started in the order in which those parents released them. A queue
  /// that goes by priority fails this, and then what was foretold means little.
  bool is_first_in_first_out() const { return 4 * pairs_out_of_order_ <= pairs_in_order_; }

 private:
  bool is_in_every_run(TaskId task) const { return starts_[task].size() == run_count_; }
  void check_order(TaskId child, std::vector<double> releases);

  std::uint32_t run_count_;
  PerTaskLists<float> starts_;  ///< By task and run.
  PerTaskLists<float> ends_;
  TaskId previous_child_ = 0;
  std::vector<double> previous_releases_;  ///< By run: the place of its last parent's end.
  std::size_t pairs_in_order_ = 0;
  std::size_t pairs_out_of_order_ = 0;
};

}  // namespace troupe
