// Edges from times alone. Only a task that precedes another in every run can be its parent. Among those:
//  1. A task starts a launch delay after its last parent ends. Its parents are the fewest tasks whose ends
//     explain its starts in this way.
//  2. If they explain few of its starts, it was waiting for a slot, and the close gaps mean nothing.
//     Its place in the queue may still follow its parents' ends from run to run.
//  3. A parent that never ends last explains no start. It is given the child of the tasks that it resembles.
#include <fmt/core.h>

#include <map>
#include <tuple>

#include "sim/trace/edges.hpp"
#include "sim/trace/queue_order.hpp"
#include "sim/trace/timeline.hpp"

namespace troupe {
namespace {

/// With fewer, chance orderings survive in numbers.
constexpr std::uint32_t enough_runs = 10;

/// Bounds the comparisons in all, and so the time. It is reached only in large traces with crowded ends.
constexpr std::size_t comparison_budget = 100'000'000;
constexpr std::size_t least_looked_back = 32;

/// Without types, tasks resemble each other if their runtimes are within this factor.
constexpr double alike_runtime_factor = 3;

bool lacks_files(const History& history, TaskId task) {
  return history.tasks[task].file_knowledge == FileKnowledge::none || history.file_names.empty();
}

class Inference {
 public:
  /// `order` may be null.
  Inference(const History& history, QueueOrder* order)
      : history_(history),
        timeline_(history),
        order_(order),
        look_back_(std::max(comparison_budget / (history.sightings.items.size() + 1), least_looked_back)),
        first_of_type_(history.type_names.size()),
        verdicts_(history.size(), {history.size(), false}),
        child_counts_(history.size()),
        depths_(history.size()) {
    for (const History::TaskFacts& task : history.tasks) {
      if (!task.type) continue;
      First& first = first_of_type_[*task.type];
      first = {std::min(first.ready_s, task.mean_ready_s), std::min(first.end_s, task.mean_end_s)};
    }
  }

  RecoveredEdges run(std::vector<std::string>& warnings) {
    for (TaskId child = 0; child < history_.size(); ++child) find_parents(child);
    add_hidden_parents();
    queued_.report("tasks that waited for a slot, which hides their parents", warnings);
    if (timeline_.is_serial() && edges_.size() > 1) {
      warnings.emplace_back("no two tasks ever ran at once, so times cannot tell a dependency from a queue");
    }
    if (history_.run_count < enough_runs && history_.size() > 1) {
      const std::string runs =
          history_.run_count == 1 ? "one run is" : fmt::format("{} runs are", history_.run_count);
      warnings.push_back(fmt::format(
          "{} too little to infer edges from times: tasks that follow each other by chance or in a "
          "queue look like dependencies; give {} runs or more, or a trace with file names",
          runs, enough_runs));
    }
    return std::move(edges_);
  }

 private:
  struct First {
    double ready_s = 1e300;
    double end_s = 1e300;
  };
  struct Verdict {
    TaskId child;
    bool precedes;
  };
  /// In sighting number `start` of a task, `parent` ended `gap` before.
  struct Clue {
    TaskId parent;
    std::uint32_t start;
    Duration gap;
  };
  /// A task whose parents include some of one kind.
  struct Collector {
    TaskId task;
    std::uint32_t parents = 0;
    double shortest_s = 1e300;
    double longest_s = 0;
  };
  using Kind = std::pair<bool, std::uint32_t>;  ///< Whether it is a type, and that type or else a depth.

  bool may_be_parent(TaskId parent, TaskId child) {
    Verdict& verdict = verdicts_[parent];
    if (verdict.child == child) return verdict.precedes;
    // Of two instantaneous tasks at one moment, each precedes the other.
    const bool precedes = (lacks_files(history_, parent) || lacks_files(history_, child)) &&
                          history_.always_precedes(parent, child, &Timing::ready) &&
                          (parent < child || !history_.always_precedes(child, parent, &Timing::ready));
    verdict = {child, precedes};
    return precedes;
  }

  double span_s(TaskId task) const {
    return history_.tasks[task].mean_end_s - history_.tasks[task].mean_ready_s;
  }

  bool are_alike(TaskId one, TaskId other) const {
    const auto types = std::pair{history_.tasks[one].type, history_.tasks[other].type};
    if (types.first || types.second) return types.first == types.second;
    return span_s(one) <= alike_runtime_factor * span_s(other) &&
           span_s(other) <= alike_runtime_factor * span_s(one);
  }

  /// Whether the two look like neighbours in a queue: `parent` ends in a full pool, and they are alike or,
  /// where there are few runs to go by, a task of the child's type was ready before any of the parent's had
  /// ended.
  bool may_share_queue(TaskId parent, TaskId child) const {
    if (!timeline_.ends_in_full_pool(parent)) return false;
    const auto above = history_.tasks[parent].type;
    const auto below = history_.tasks[child].type;
    return are_alike(parent, child) || (above && below && history_.run_count < enough_runs &&
                                        first_of_type_[*below].ready_s < first_of_type_[*above].end_s);
  }

  void add(TaskId parent, TaskId child) {
    edges_.push_back({child, parent, true});
    ++child_counts_[parent];
  }

  std::vector<Clue> clues_for(TaskId child) {
    std::vector<Clue> clues;
    const std::span<const Sighting> starts = history_.sightings[child];
    for (std::uint32_t start = 0; start < starts.size(); ++start) {
      const auto ends = timeline_.ends_before(starts[start], look_back_);
      for (std::size_t left = ends.size(); left > 0; --left) {
        const Timeline::Ending& end = ends[left - 1];
        const Duration gap = starts[start].timing.ready - end.time;
        if (gap > timeline_.launch_delay()) break;
        const bool hands_over_slot =
            starts.size() < enough_runs && history_.tasks[child].type && may_share_queue(end.task, child);
        if (!hands_over_slot && may_be_parent(end.task, child)) clues.push_back({end.task, start, gap});
      }
    }
    std::ranges::sort(clues, {}, [](const Clue& clue) { return std::pair{clue.parent, clue.start}; });
    return clues;
  }

  /// The task that explains the most starts; then the one with the shortest gaps, and the fewest children.
  TaskId best_parent(const std::vector<Clue>& clues) const {
    std::tuple<std::ptrdiff_t, double, std::uint32_t, TaskId> best{};
    for (auto first = clues.begin(); first != clues.end();) {
      const TaskId parent = first->parent;
      std::ptrdiff_t count = 0;
      double gaps_s = 0;
      for (; first != clues.end() && first->parent == parent; ++first) {
        ++count;
        gaps_s += to_seconds(first->gap);
      }
      best = std::min(best, std::tuple{-count, gaps_s, child_counts_[parent], parent});
    }
    return std::get<3>(best);
  }

  /// Where a trace has whole seconds, a short task ends at the moment that it starts.
  bool follows_another(TaskId task, const Sighting& seen) const {
    return std::ranges::any_of(timeline_.ends_before(seen, 2),
                               [&](const Timeline::Ending& end) { return end.task != task; });
  }

  void find_parents(TaskId child) {
    if (history_.sightings[child].empty()) return;
    std::vector<Clue> clues = clues_for(child);
    std::vector<bool> explained(history_.sightings[child].size());
    std::vector<TaskId> parents;
    while (!clues.empty()) {
      parents.push_back(best_parent(clues));
      for (const Clue& clue : clues) {
        if (clue.parent == parents.back()) explained[clue.start] = true;
      }
      std::erase_if(clues, [&](const Clue& clue) { return explained[clue.start]; });
    }
    // Parents explain nearly every start. Where only slots were handed over, the giver changes from run to
    // run. The last task of a wave looks like a join, but it stands behind others in the queue or has many
    // givers.
    const auto hits = std::ranges::count(explained, true);
    const auto chances = std::ranges::count_if(
        history_.sightings[child], [&](const Sighting& seen) { return follows_another(child, seen); });
    const bool is_behind_queued =
        last_queued_ && *last_queued_ + 1 == child && are_alike(*last_queued_, child);
    std::vector<TaskId> foretold;
    if (10 * hits < 9 * chances || is_behind_queued) {
      std::erase_if(parents, [&](TaskId parent) { return may_share_queue(parent, child); });
      foretold = parents_by_order(child);
    }
    if (!foretold.empty()) {
      note_queued(child);
      parents = std::move(foretold);
    } else if (parents.empty() || 2 * hits <= chances) {
      parents = parents_of_queued(child);
    }
    for (const TaskId parent : parents) {
      add(parent, child);
      depths_[child] = std::max(depths_[child], depths_[parent] + 1);
    }
  }

  void note_queued(TaskId task) {
    queued_.add(history_.tasks[task].name);
    last_queued_ = task;
  }

  std::vector<TaskId> parents_by_order(TaskId child) {
    const std::span<const Sighting> starts = history_.sightings[child];
    const auto takes_freed_slot = [&](const Sighting& seen) {
      const auto last = timeline_.ends_before(seen, 1);
      return !last.empty() && timeline_.ends_in_full_pool(last[0].task);
    };
    if (!order_ || 2 * std::ranges::count_if(starts, takes_freed_slot) <= std::ssize(starts)) return {};
    std::vector<TaskId> candidates;
    for (const Timeline::Ending& end : timeline_.ends_before(starts.front(), look_back_)) {
      if (may_be_parent(end.task, child)) candidates.push_back(end.task);
    }
    return order_->foretell(child, candidates);
  }

  /// The latest task that always precedes `child` and does more than free a slot. As queues are mostly first
  /// in, first out, an earlier one like it is preferred if that has no child yet.
  std::vector<TaskId> parents_of_queued(TaskId child) {
    if (!follows_another(child, history_.sightings[child].front())) return {};
    const auto ends = timeline_.ends_before(history_.sightings[child].front(), look_back_);
    note_queued(child);
    const auto releases = [&](TaskId task) {
      return !may_share_queue(task, child) && may_be_parent(task, child);
    };
    std::optional<TaskId> parent;
    for (std::size_t left = ends.size(); left > 0; --left) {
      const Timeline::Ending& end = ends[left - 1];
      const bool is_better = !parent || (child_counts_[end.task] == 0 && are_alike(end.task, *parent));
      if (is_better && releases(end.task)) parent = end.task;
    }
    if (parent) return {*parent};
    // In a long queue the parent is out of sight, but the task ahead probably has the same one.
    if (!edges_.empty() && releases(edges_.back().parent)) return {edges_.back().parent};
    return {};
  }

  Kind kind_of(TaskId task) const {
    const auto type = history_.tasks[task].type;
    return {type.has_value(), type.value_or(depths_[task])};
  }

  /// The first of `collectors` to follow `task` in every run, among those whose parents it resembles.
  std::optional<TaskId> first_to_collect(TaskId task, const std::vector<Collector>& collectors) {
    auto next = std::ranges::upper_bound(collectors, task, {}, &Collector::task);
    next = std::ranges::lower_bound(
        next, collectors.end(), history_.tasks[task].mean_end_s - 1e-6, {},
        [&](const Collector& each) { return history_.tasks[each.task].mean_ready_s; });
    for (std::size_t seen = 0; next != collectors.end() && seen < look_back_; ++next, ++seen) {
      const bool is_alike =
          history_.tasks[task].type || (span_s(task) * alike_runtime_factor >= next->shortest_s &&
                                        span_s(task) <= next->longest_s * alike_runtime_factor);
      if (is_alike && may_be_parent(task, next->task)) return next->task;
    }
    return std::nullopt;
  }

  void add_hidden_parents() {
    std::map<Kind, std::vector<Collector>> collectors;
    for (const RecoveredEdge& edge : edges_) {
      std::vector<Collector>& list = collectors[kind_of(edge.parent)];
      if (list.empty() || list.back().task != edge.child) list.push_back({edge.child});
      ++list.back().parents;
      list.back().shortest_s = std::min(list.back().shortest_s, span_s(edge.parent));
      list.back().longest_s = std::max(list.back().longest_s, span_s(edge.parent));
    }
    std::map<Kind, std::vector<Collector>> joins = collectors;
    for (auto& [kind, list] : joins)
      std::erase_if(list, [](const Collector& each) { return each.parents < 2; });
    std::vector<bool> feeds_join(history_.size());
    for (const RecoveredEdge& edge : edges_) {
      if (std::ranges::binary_search(joins[kind_of(edge.parent)], edge.child, {}, &Collector::task)) {
        feeds_join[edge.parent] = true;
      }
    }
    for (TaskId task = 0; task < history_.size(); ++task) {
      if (feeds_join[task] || history_.sightings[task].empty()) continue;
      auto child = first_to_collect(task, joins[kind_of(task)]);
      if (!child && child_counts_[task] == 0) child = first_to_collect(task, collectors[kind_of(task)]);
      if (child) add(task, *child);
    }
  }

  const History& history_;
  Timeline timeline_;
  QueueOrder* order_;
  std::size_t look_back_;  ///< The most ends that are examined before one start.
  std::vector<First> first_of_type_;
  std::vector<Verdict> verdicts_;  ///< By parent: the latest answer of `may_be_parent`.
  std::vector<std::uint32_t> child_counts_;
  std::vector<std::uint32_t> depths_;
  RecoveredEdges edges_;
  std::optional<TaskId> last_queued_;
  Tally queued_;
};

}  // namespace

RecoveredEdges edges_from_times(const History& history, std::vector<std::string>& warnings) {
  TaskId task = 0;
  while (task < history.size() && !lacks_files(history, task)) ++task;
  if (task == history.size()) return {};
  if (history.run_count >= enough_runs) {
    QueueOrder order{history};
    const std::size_t warnings_before = warnings.size();
    RecoveredEdges edges = Inference{history, &order}.run(warnings);
    if (order.is_first_in_first_out()) return edges;
    warnings.resize(warnings_before);
  }
  return Inference{history, nullptr}.run(warnings);
}

}  // namespace troupe
