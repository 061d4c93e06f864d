#pragma once

#include <cstdint>

#include "sim/cloud/clock.hpp"
#include "sim/engine/tournament.hpp"
#include "sim/scenario/task_graph.hpp"

namespace troupe {

/// The running tasks by their end, and at one instant in file order. A key packs the end above the task id.
class CompletionQueue {
 public:
  using Slot = Tournament::Slot;

  explicit CompletionQueue(const TaskGraph& graph)
      : task_bits_(graph.task_id_bits()),
        task_mask_((Key{1} << task_bits_) - 1),
        max_length_(graph.max_task_length()) {}
  void clear() {
    origin_ = {};
    keys_.clear();
  }

  Duration first_end() const {
    if (keys_.first() == Tournament::vacant) return never;
    return origin_ + Duration{static_cast<Duration::rep>(keys_.first() >> task_bits_)};
  }
  TaskId first_task() const { return static_cast<TaskId>(keys_.first() & task_mask_); }

  Slot push(TaskId task, Duration now, Duration length) { return keys_.insert(key_of(task, now, length)); }
  void remove(Slot slot) { keys_.erase(slot); }

  /// Removes the first task, which is in `slot`. The slot must then be filled again or given back.
  void pop(Slot slot) {
    last_of_instant_ = keys_.first() | task_mask_;
    keys_.empty(slot);
  }
  /// Whether the first task ends at the same instant as the one just popped.
  bool has_tie() const { return keys_.first() <= last_of_instant_; }
  void refill(Slot slot, TaskId task, Duration now, Duration length) {
    keys_.fill(slot, key_of(task, now, length));
  }
  void give_back(Slot slot) { keys_.give_back(slot); }

 private:
  using Key = Tournament::Key;

  Key key_of(TaskId task, Duration now, Duration length) {
    Duration end = now - origin_ + length;
    if (end > max_length_) [[unlikely]] {
      move_origin(now, length);
      end = length;
    }
    return static_cast<Key>(end.count()) << task_bits_ | task;
  }
  void move_origin(Duration now, Duration length);

  Tournament keys_;
  int task_bits_;
  Key task_mask_;
  Key last_of_instant_ = 0;
  Duration origin_{};  ///< The keys' times count from here.
  Duration max_length_;
};

}  // namespace troupe
