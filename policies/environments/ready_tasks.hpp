#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "policies/scheduling/list_rules.hpp"
#include "sim/engine/episode.hpp"

namespace troupe {

/// The ready tasks in the order of every list rule at once. Any of them may be taken out.
class ReadyTasks {
 public:
  explicit ReadyTasks(const TaskGraph& graph) : graph_(graph), tasks_(graph.size()) {}

  void clear() {
    for (std::vector<Entry>& heap : heaps_) heap.clear();
    arrivals_ = 0;
  }

  void add(TaskId task, Duration now) {
    tasks_[task] = {now, ++arrivals_};
    for (std::size_t rule = 0; rule < list_rules.size(); ++rule) {
      heaps_[rule].push_back({list_rules[rule].priority(graph_, task), arrivals_, task});
      std::ranges::push_heap(heaps_[rule], is_later);
    }
  }
  void remove(TaskId task) { tasks_[task].arrival = 0; }

  /// The task that a rule would start next. Some task must be ready.
  TaskId first(std::size_t rule) {
    std::vector<Entry>& heap = heaps_[rule];
    for (; tasks_[heap.front().task].arrival != heap.front().arrival; heap.pop_back())
      std::ranges::pop_heap(heap, is_later);
    return heap.front().task;
  }
  Duration ready_since(TaskId task) const { return tasks_[task].since; }

 private:
  /// It stays in its heap until it comes to the top, and is stale if its task has another `arrival` by then.
  struct Entry {
    double priority;
    std::uint32_t arrival;
    TaskId task;
  };
  struct Waiting {
    Duration since{};
    std::uint32_t arrival = 0;
  };

  static constexpr auto is_later = [](const Entry& entry, const Entry& other) {
    return entry.priority < other.priority ||
           (entry.priority == other.priority && entry.arrival > other.arrival);
  };

  const TaskGraph& graph_;
  std::vector<Waiting> tasks_;
  std::array<std::vector<Entry>, list_rules.size()> heaps_;
  std::uint32_t arrivals_ = 0;
};

}  // namespace troupe
