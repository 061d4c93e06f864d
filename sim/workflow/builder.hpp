#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/workflow/lists.hpp"
#include "sim/workflow/name_table.hpp"
#include "sim/workflow/workflow.hpp"

namespace troupe {

inline constexpr std::uint32_t max_workflow_tasks = 10'000'000;
inline constexpr std::uint32_t max_workflow_edges = 100'000'000;
inline constexpr std::uint32_t max_workflow_file_uses = 100'000'000;

/// Counts the cases of one oddity and keeps the first, so that a warning is one line however many there are.
class Tally {
 public:
  void add(std::string_view example) {
    if (count_++ == 0) example_ = example;
  }
  /// If there were any, adds a line such as "negative runtimes, taken as 0: 57 (first: 'ID00031')".
  void report(std::string_view what, std::vector<std::string>& warnings) const;

 private:
  std::uint64_t count_ = 0;
  std::string example_;
};

/// `name` in quotes for a message: printable, and cut short if it is long.
std::string quoted_name(std::string_view name);

/// Takes tasks, edges and file uses in any order and makes a Workflow. Every format and generator goes
/// through it, so all follow the same rules. What breaks them is an InputError.
class WorkflowBuilder {
 public:
  /// `file` is for messages, and names the workflow until `set_name`. `text` is its content, if there is any.
  explicit WorkflowBuilder(std::string_view file = {}, std::string_view text = {});

  /// What follows was read at this offset of the text.
  void move_to(std::size_t offset) { offset_ = offset; }
  [[noreturn]] void fail(const std::string& cause) const;
  void warn(std::string warning) { workflow_.warnings.push_back(std::move(warning)); }
  /// Adds the line of `tally`, if it has one, to the warnings.
  void warn(std::string_view what, const Tally& tally) { tally.report(what, workflow_.warnings); }

  void set_name(std::string_view name);
  /// For a caller that gives each task's and file's name only once. Looking them up takes a third of the
  /// time.
  void trust_names() {
    symbols_.stop_indexing();
    files_.stop_indexing();
  }

  /// Tasks are numbered from 0 as they are added. A new one has one core and no runtime.
  TaskId add_task(std::string_view name, std::string_view type);
  /// It is quickest if the task is the `likely` one.
  std::optional<TaskId> find_task(std::string_view name, TaskId likely = 0) const;
  TaskId task_count() const { return workflow_.size(); }

  /// A negative runtime counts as 0.
  void set_runtime(TaskId task, double runtime_s);
  void set_runtime_cv(TaskId task, double cv);
  /// Rounds up, to at least 1.
  void set_cores(TaskId task, double cores);
  /// Appends the program, or its next argument.
  void add_command_word(TaskId task, std::string_view word);

  /// Repeats count once. If no edge is added, or none is left, each writer of a file precedes its readers.
  void add_edge(TaskId parent, TaskId child);
  /// The tasks may be added later. An edge with an end that never is, is dropped.
  void add_edge(std::string_view parent, std::string_view child);
  void add_edge(std::string_view parent, TaskId child) {
    add_symbol_edge({symbol(parent), symbol_of_task_[child]});
  }
  void add_edge(TaskId parent, std::string_view child) {
    add_symbol_edge({symbol_of_task_[parent], symbol(child)});
  }

  /// As in Pegasus: on top of the edges that are added, a file's only writer precedes its readers.
  void add_data_dependencies() { has_data_dependencies_ = true; }

  /// Notes that the edge to `child` from the task named `parent`, if there is one, is a guess.
  void mark_inferred(std::string_view parent, TaskId child) { inferred_.add(child, symbol(parent)); }

  FileId file(std::string_view name);
  /// The size for those uses of the file, earlier or later, that give none. A negative size counts as 0.
  void set_file_size(FileId file, double size_bytes);
  void add_input(TaskId task, FileId file, std::optional<double> size_bytes = {});
  void add_output(TaskId task, FileId file, std::optional<double> size_bytes = {});

  /// Refuses an empty workflow, and a cycle, which it names. Call it once.
  Workflow finish();

 private:
  using Symbol = std::uint32_t;  ///< The number of a name that a task has or that an edge refers to.
  struct Edge {
    Symbol parent;
    Symbol child;
  };

  Symbol symbol(std::string_view name);
  void add_symbol_edge(Edge edge);
  std::string task_text(TaskId task) const;
  std::int64_t checked_size(FileId file, double size_bytes);
  void add_use(ListCollector<FileUse>& uses, TaskId task, FileId file, std::optional<double> size_bytes);
  PerTaskLists<FileUse> finish_uses(ListCollector<FileUse>& uses);
  ListCollector<TaskId> declared_parents();
  void add_parents_from_files(ListCollector<TaskId>& parents);
  void finish_edges();
  void finish_inferred_edges();
  void finish_order();
  [[noreturn]] void fail_on_cycle(const std::vector<std::uint32_t>& parents_left);

  std::string file_;
  std::string_view text_;
  std::optional<std::size_t> offset_;
  Workflow workflow_;
  NameTable symbols_;
  NameTable types_;
  NameTable files_;
  std::vector<TaskId> task_of_symbol_;
  std::vector<Symbol> symbol_of_task_;
  std::vector<std::uint32_t> offset_of_task_;
  std::vector<std::int64_t> file_sizes_bytes_;
  std::vector<Edge> edges_;
  bool has_data_dependencies_ = false;
  ListCollector<Symbol> inferred_;
  ListCollector<FileUse> inputs_;
  ListCollector<FileUse> outputs_;
  ListCollector<std::string> commands_;
  Tally negative_runtimes_;
  Tally negative_sizes_;
};

}  // namespace troupe
