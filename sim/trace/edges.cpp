#include "sim/trace/edges.hpp"

#include <functional>
#include <map>

namespace troupe {
namespace {

/// Snakemake's checkpoints declare a folder, and later jobs read the files in it.
class WrittenFolders {
 public:
  WrittenFolders(const History& history, const PerTaskLists<TaskId>& writers) {
    for (FileId file = 0; file < history.file_names.size(); ++file) {
      if (!writers[file].empty() &&
          history.tasks[writers[file][0]].file_knowledge == FileKnowledge::declared) {
        files_.emplace(history.file_names[file], file);
      }
    }
  }

  std::optional<FileId> holding(std::string_view path) const {
    for (std::size_t slash = path.find('/'); slash < path.size(); slash = path.find('/', slash + 1)) {
      if (const auto found = files_.find(path.substr(0, slash)); found != files_.end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  std::map<std::string_view, FileId> files_;
};

/// The writes of the files that have several writers.
class Rewrites {
 public:
  Rewrites(const History& history, const PerTaskLists<TaskId>& writers) : history_(history) {
    for (FileId file = 0; file < history.file_names.size(); ++file) {
      if (writers[file].size() < 2) continue;
      for (const TaskId writer : writers[file]) {
        for (const Sighting& seen : history.sightings[writer])
          writes_.push_back({file, seen.run, seen.timing.end, writer});
      }
    }
    std::ranges::sort(writes_, std::less{});
  }

  /// A writer that overlaps the reader in another run is not what it waits for, and is passed over.
  std::optional<TaskId> last_writer(FileId file, TaskId reader, const Sighting& read) const {
    constexpr int most_passed_over = 64;
    auto write = std::upper_bound(writes_.begin(), writes_.end(),
                                  Write{file, read.run, read.timing.start, UINT32_MAX});
    for (int passed = 0; passed < most_passed_over && write != writes_.begin(); ++passed) {
      --write;
      if (write->file != file || write->run != read.run) break;
      if (history_.always_precedes(write->writer, reader, &Timing::start)) return write->writer;
    }
    return std::nullopt;
  }

 private:
  struct Write {
    FileId file;
    std::uint32_t run;
    Duration end;
    TaskId writer;

    auto operator<=>(const Write&) const = default;
  };

  const History& history_;
  std::vector<Write> writes_;
};

PerTaskLists<TaskId> parent_lists(const RecoveredEdges& edges, TaskId task_count) {
  ListCollector<TaskId> parents;
  for (const RecoveredEdge& edge : edges) parents.add(edge.child, edge.parent);
  return parents.pack(task_count);
}

/// Each task's level, one above its deepest parent's. Where runs disagree and the edges form a cycle, the
/// blocked task that starts first goes ahead, which leaves it at or below the level of a parent.
std::vector<std::uint32_t> levels_of(const PerTaskLists<TaskId>& parents, TaskId task_count) {
  const PerTaskLists<TaskId> children = owners_by_key(parents, task_count, std::identity{});
  std::vector<std::uint32_t> levels(task_count);
  std::vector<std::size_t> parents_left(task_count);
  std::vector<TaskId> order;
  for (TaskId task = 0; task < task_count; ++task) {
    parents_left[task] = parents[task].size();
    if (parents_left[task] == 0) order.push_back(task);
  }
  for (TaskId next = 0, blocked = 0; next < task_count; ++next) {
    if (next == order.size()) {
      while (parents_left[blocked] == 0) ++blocked;
      parents_left[blocked] = 0;
      order.push_back(blocked);
    }
    for (const TaskId child : children[order[next]]) {
      if (parents_left[child] == 0) continue;
      levels[child] = std::max(levels[child], levels[order[next]] + 1);
      if (--parents_left[child] == 0) order.push_back(child);
    }
  }
  return levels;
}

/// Drops the inferred edges whose parent is also an ancestor of another parent. The search from each task is
/// bounded, to keep the time linear; an edge that it misses is redundant, not wrong.
void reduce_inferred(RecoveredEdges& edges, const std::vector<std::uint32_t>& levels) {
  const auto task_count = static_cast<TaskId>(levels.size());
  const PerTaskLists<TaskId> parents = parent_lists(edges, task_count);
  const std::size_t steps_per_edge = std::max<std::size_t>(200'000'000 / (edges.size() + 1), 64);
  std::vector<TaskId> ancestor_of(task_count, task_count);
  std::vector<TaskId> open;
  TaskId searched = task_count;
  const auto mark_ancestors = [&](TaskId child) {
    open.assign(parents[child].begin(), parents[child].end());
    const std::uint32_t lowest =
        levels[std::ranges::min(open, {}, [&](TaskId task) { return levels[task]; })];
    std::size_t steps_left = steps_per_edge * open.size();
    for (std::size_t next = 0; next < open.size(); ++next) {
      if (levels[open[next]] <= lowest) continue;
      for (const TaskId above : parents[open[next]]) {
        if (steps_left-- == 0) return;
        if (std::exchange(ancestor_of[above], child) != child) open.push_back(above);
      }
    }
  };
  RecoveredEdges kept;
  for (const RecoveredEdge& edge : edges) {
    if (edge.is_inferred && std::exchange(searched, edge.child) != edge.child) mark_ancestors(edge.child);
    if (!edge.is_inferred || ancestor_of[edge.parent] != edge.child) kept.push_back(edge);
  }
  edges = std::move(kept);
}

/// A reader follows the last writer before it. An edge may come more than once.
RecoveredEdges edges_from_files(const History& history, std::vector<std::string>& warnings) {
  const PerTaskLists<TaskId> writers =
      owners_by_key(history.writes, history.file_names.size(), std::identity{});
  const WrittenFolders folders{history, writers};
  const Rewrites rewrites{history, writers};
  RecoveredEdges edges;
  Tally early_reads;
  for (TaskId reader = 0; reader < history.size(); ++reader) {
    for (const FileId read : history.reads[reader]) {
      const FileId file =
          writers[read].empty() ? folders.holding(history.file_names[read]).value_or(read) : read;
      if (writers[file].size() > 1) {
        for (const Sighting& seen : history.sightings[reader]) {
          if (const auto writer = rewrites.last_writer(file, reader, seen))
            edges.push_back({reader, *writer, false});
        }
      } else if (!writers[file].empty() && writers[file][0] != reader) {
        const TaskId writer = writers[file][0];
        if (history.tasks[writer].file_knowledge == FileKnowledge::declared ||
            history.always_precedes(writer, reader, &Timing::start)) {
          edges.push_back({reader, writer, false});
        } else {
          early_reads.add(history.file_names[file]);
        }
      }
    }
  }
  early_reads.report("reads that start before the file's only writer ends, which give no edge", warnings);
  return edges;
}

}  // namespace

RecoveredEdges recover_edges(const History& history, std::vector<std::string>& warnings) {
  RecoveredEdges edges = edges_from_files(history, warnings);
  const RecoveredEdges inferred = edges_from_times(history, warnings);
  edges.insert(edges.end(), inferred.begin(), inferred.end());
  std::ranges::sort(edges);
  const auto same_ends = [](RecoveredEdge a, RecoveredEdge b) {
    return a.child == b.child && a.parent == b.parent;
  };
  edges.erase(std::unique(edges.begin(), edges.end(), same_ends), edges.end());

  const std::vector<std::uint32_t> levels = levels_of(parent_lists(edges, history.size()), history.size());
  Tally contradictions;
  std::erase_if(edges, [&](const RecoveredEdge& edge) {
    if (levels[edge.parent] < levels[edge.child]) return false;
    contradictions.add(history.tasks[edge.parent].name + " -> " + history.tasks[edge.child].name);
    return true;
  });
  contradictions.report("edges dropped to break a cycle", warnings);
  reduce_inferred(edges, levels);
  return edges;
}

}  // namespace troupe
