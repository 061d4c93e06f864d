#include "sim/workflow/builder.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <functional>

#include "sim/base/error.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr TaskId no_task = UINT32_MAX;
constexpr std::int64_t size_not_given = -1;

// With these, no sum of times in microseconds or of sizes in bytes can overflow.
constexpr double max_runtime_s = 1e9;
constexpr double max_total_runtime_s = 1e12;
constexpr double max_size_bytes = 1e15;
constexpr double max_total_size_bytes = 4e18;
constexpr double max_runtime_cv = 100;
constexpr double max_cores = 1e6;

constexpr auto file_of = [](const FileUse& use) { return use.file; };

std::string over_limit(std::uint64_t limit, std::string_view what) {
  return fmt::format("the workflow is over the limit of {} {}", count_text(limit), what);
}

}  // namespace

void Tally::report(std::string_view what, std::vector<std::string>& warnings) const {
  if (count_ == 0) return;
  warnings.push_back(fmt::format("{}: {} ({}{})", what, count_text(count_), count_ > 1 ? "first: " : "",
                                 quoted_name(example_)));
}

std::string quoted_name(std::string_view name) { return "'" + printable(shortened(name, 120)) + "'"; }

WorkflowBuilder::WorkflowBuilder(std::string_view file, std::string_view text) : file_(file), text_(text) {
  workflow_.name = std::filesystem::path{file}.stem();
}

void WorkflowBuilder::fail(const std::string& cause) const {
  if (file_.empty()) throw InputError(cause);
  throw InputError(offset_ && !text_.empty() ? Place::at_offset(file_, text_, *offset_) : Place::in(file_),
                   cause);
}

void WorkflowBuilder::set_name(std::string_view name) {
  if (!name.empty()) workflow_.name = name;
}

WorkflowBuilder::Symbol WorkflowBuilder::symbol(std::string_view name) {
  const Symbol number = symbols_.add(name);
  if (number == task_of_symbol_.size()) task_of_symbol_.push_back(no_task);
  return number;
}

std::string WorkflowBuilder::task_text(TaskId task) const {
  return quoted_name(symbols_[symbol_of_task_[task]]);
}

TaskId WorkflowBuilder::add_task(std::string_view name, std::string_view type) {
  const TaskId task = task_count();
  if (task == max_workflow_tasks) fail(over_limit(max_workflow_tasks, "tasks"));
  if (name.empty()) fail("a task has no id");
  const Symbol own = symbol(name);
  if (task_of_symbol_[own] != no_task) fail(fmt::format("two tasks have the id {}", quoted_name(name)));
  task_of_symbol_[own] = task;
  symbol_of_task_.push_back(own);
  offset_of_task_.push_back(static_cast<std::uint32_t>(offset_.value_or(0)));
  workflow_.tasks.push_back({.type = types_.add(type.empty() ? "task" : type), .has_runtime = false});
  return task;
}

std::optional<TaskId> WorkflowBuilder::find_task(std::string_view name, TaskId likely) const {
  if (likely < task_count() && symbols_[symbol_of_task_[likely]] == name) return likely;
  const auto found = symbols_.find(name);
  if (!found || task_of_symbol_[*found] == no_task) return std::nullopt;
  return task_of_symbol_[*found];
}

void WorkflowBuilder::set_runtime(TaskId task, double runtime_s) {
  if (!(runtime_s <= max_runtime_s)) {
    fail(fmt::format("task {} runs for {} s, over the limit of {:g} s", task_text(task), runtime_s,
                     max_runtime_s));
  }
  if (runtime_s < 0) negative_runtimes_.add(symbols_[symbol_of_task_[task]]);
  workflow_.tasks[task].runtime = from_seconds(std::max(runtime_s, 0.0));
  workflow_.tasks[task].has_runtime = true;
}

void WorkflowBuilder::set_runtime_cv(TaskId task, double cv) {
  if (cv < 0 || !(cv <= max_runtime_cv)) {
    fail(fmt::format("the spread of task {} must be from 0 to {}, not {}", task_text(task), max_runtime_cv,
                     cv));
  }
  workflow_.tasks[task].runtime_cv = static_cast<float>(cv);
}

void WorkflowBuilder::set_cores(TaskId task, double cores) {
  if (cores < 0 || !(cores <= max_cores)) {
    fail(fmt::format("the cores of task {} must be from 1 to {}, not {}", task_text(task), max_cores, cores));
  }
  workflow_.tasks[task].cores = static_cast<std::uint32_t>(std::max(std::ceil(cores), 1.0));
}

void WorkflowBuilder::add_command_word(TaskId task, std::string_view word) {
  if (commands_.size() == max_workflow_file_uses) fail(over_limit(max_workflow_file_uses, "arguments"));
  commands_.add(task, std::string{word});
}

void WorkflowBuilder::add_edge(TaskId parent, TaskId child) {
  add_symbol_edge({symbol_of_task_[parent], symbol_of_task_[child]});
}

void WorkflowBuilder::add_edge(std::string_view parent, std::string_view child) {
  add_symbol_edge({symbol(parent), symbol(child)});
}

void WorkflowBuilder::add_symbol_edge(Edge edge) {
  // Most formats name an edge at both of its ends.
  if (edges_.size() == 2 * max_workflow_edges) fail(over_limit(max_workflow_edges, "edges"));
  edges_.push_back(edge);
}

FileId WorkflowBuilder::file(std::string_view name) {
  if (name.empty()) fail("a file has no name");
  const FileId number = files_.add(name);
  if (number == file_sizes_bytes_.size()) file_sizes_bytes_.push_back(0);
  return number;
}

std::int64_t WorkflowBuilder::checked_size(FileId file, double size_bytes) {
  if (!(size_bytes <= max_size_bytes)) {
    fail(fmt::format("file {} has {} bytes, over the limit of 1 PB", quoted_name(files_[file]), size_bytes));
  }
  if (size_bytes < 0) negative_sizes_.add(files_[file]);
  return static_cast<std::int64_t>(std::max(size_bytes, 0.0));
}

void WorkflowBuilder::set_file_size(FileId file, double size_bytes) {
  file_sizes_bytes_[file] = checked_size(file, size_bytes);
}

void WorkflowBuilder::add_input(TaskId task, FileId file, std::optional<double> size_bytes) {
  add_use(inputs_, task, file, size_bytes);
}

void WorkflowBuilder::add_output(TaskId task, FileId file, std::optional<double> size_bytes) {
  add_use(outputs_, task, file, size_bytes);
}

void WorkflowBuilder::add_use(ListCollector<FileUse>& uses, TaskId task, FileId file,
                              std::optional<double> size_bytes) {
  if (inputs_.size() + outputs_.size() == max_workflow_file_uses) {
    fail(over_limit(max_workflow_file_uses, "file uses"));
  }
  uses.add(task, {file, size_bytes ? checked_size(file, *size_bytes) : size_not_given});
}

PerTaskLists<FileUse> WorkflowBuilder::finish_uses(ListCollector<FileUse>& uses) {
  PerTaskLists<FileUse> lists = uses.pack(task_count());
  drop_repeats(lists, workflow_.file_names.size(), file_of);
  double total_bytes = 0;
  for (FileUse& use : lists.items) {
    if (use.size_bytes == size_not_given) use.size_bytes = file_sizes_bytes_[use.file];
    total_bytes += static_cast<double>(use.size_bytes);
  }
  if (total_bytes > max_total_size_bytes) fail(over_limit(4000, "PB of files"));
  return lists;
}

ListCollector<TaskId> WorkflowBuilder::declared_parents() {
  ListCollector<TaskId> parents;
  Tally dangling;
  for (const Edge edge : std::exchange(edges_, {})) {
    const TaskId parent = task_of_symbol_[edge.parent];
    const TaskId child = task_of_symbol_[edge.child];
    if (parent == no_task || child == no_task) {
      dangling.add(symbols_[parent == no_task ? edge.parent : edge.child]);
    } else {
      parents.add(child, parent);
    }
  }
  warn("references to unknown tasks, dropped", dangling);
  return parents;
}

void WorkflowBuilder::add_parents_from_files(ListCollector<TaskId>& parents) {
  const bool has_declared = parents.size() > 0;
  const PerTaskLists<TaskId> writers = owners_by_key(workflow_.outputs, workflow_.file_names.size(), file_of);
  // Where several tasks write one name, the declared edges tell which is meant.
  const auto sources_of = [&](const FileUse& input) {
    return has_declared && writers[input.file].size() > 1 ? std::span<const TaskId>{} : writers[input.file];
  };
  std::uint64_t count = 0;
  for (const FileUse& input : workflow_.inputs.items) count += sources_of(input).size();
  if (count > max_workflow_edges) fail(over_limit(max_workflow_edges, "edges, counting those from files"));

  for (TaskId reader = 0; reader < task_count(); ++reader) {
    for (const FileUse& input : workflow_.inputs[reader]) {
      for (const TaskId writer : sources_of(input)) {
        if (writer != reader) parents.add(reader, writer);
      }
    }
  }
  if (!has_declared && parents.size() > 0)
    warn("no edges are declared, so they come from the files that tasks share");
}

void WorkflowBuilder::finish_edges() {
  ListCollector<TaskId> parents = declared_parents();
  has_data_dependencies_ |= parents.size() == 0;
  if (has_data_dependencies_) add_parents_from_files(parents);
  workflow_.parents = parents.pack(task_count());
  drop_repeats(workflow_.parents, task_count(), std::identity{});
  if (workflow_.parents.items.size() > max_workflow_edges) fail(over_limit(max_workflow_edges, "edges"));
  // Inverting twice sorts every list in linear time.
  workflow_.children = owners_by_key(workflow_.parents, task_count(), std::identity{});
  workflow_.parents = owners_by_key(workflow_.children, task_count(), std::identity{});
}

void WorkflowBuilder::finish_inferred_edges() {
  if (inferred_.size() == 0) return;
  const PerTaskLists<Symbol> marked = inferred_.pack(task_count());
  std::vector<TaskId> marked_for(symbols_.size(), no_task);
  ListCollector<TaskId> inferred;
  for (TaskId child = 0; child < task_count(); ++child) {
    for (const Symbol parent : marked[child]) marked_for[parent] = child;
    for (const TaskId parent : workflow_.parents[child]) {
      if (marked_for[symbol_of_task_[parent]] == child) inferred.add(child, parent);
    }
  }
  workflow_.inferred_parents = inferred.pack(task_count());
}

void WorkflowBuilder::finish_order() {
  std::vector<TaskId>& order = workflow_.order;
  order.reserve(task_count());
  std::vector<std::uint32_t> parents_left(task_count());
  for (TaskId task = 0; task < task_count(); ++task) {
    parents_left[task] = static_cast<std::uint32_t>(workflow_.parents[task].size());
    if (parents_left[task] == 0) order.push_back(task);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const TaskId child : workflow_.children[order[next]]) {
      if (--parents_left[child] == 0) order.push_back(child);
    }
  }
  if (order.size() < task_count()) fail_on_cycle(parents_left);
}

void WorkflowBuilder::fail_on_cycle(const std::vector<std::uint32_t>& parents_left) {
  // Every blocked task has a blocked parent, so a walk up from one must come round.
  const auto blocked = [&](TaskId task) { return parents_left[task] > 0; };
  TaskId task = 0;
  while (!blocked(task)) ++task;
  std::vector<bool> visited(task_count());
  std::vector<TaskId> walk;
  for (; !visited[task]; task = *std::ranges::find_if(workflow_.parents[task], blocked)) {
    visited[task] = true;
    walk.push_back(task);
  }
  std::vector<TaskId> cycle(walk.rbegin(), std::find(walk.rbegin(), walk.rend(), task) + 1);
  std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());

  constexpr std::size_t most_shown = 12;
  std::string path;
  for (std::size_t i = 0; i < std::min(cycle.size(), most_shown); ++i) path += task_text(cycle[i]) + " -> ";
  if (cycle.size() > most_shown) path += fmt::format("({} more) -> ", count_text(cycle.size() - most_shown));
  move_to(offset_of_task_[cycle.front()]);
  const bool counts_files = has_data_dependencies_ && !workflow_.outputs.items.empty();
  fail(fmt::format("the dependencies form a cycle: {}{}{}", path, task_text(cycle.front()),
                   counts_files ? "; a task also depends on the writers of its inputs" : ""));
}

Workflow WorkflowBuilder::finish() {
  offset_.reset();
  if (task_count() == 0) fail("the workflow has no tasks");
  Tally missing_runtimes;
  double total_runtime_s = 0;
  for (TaskId task = 0; task < task_count(); ++task) {
    if (!workflow_.tasks[task].has_runtime) missing_runtimes.add(symbols_[symbol_of_task_[task]]);
    total_runtime_s += to_seconds(workflow_.tasks[task].runtime);
  }
  if (total_runtime_s > max_total_runtime_s) fail(over_limit(1'000'000'000'000, "seconds of total runtime"));
  warn("tasks with no runtime", missing_runtimes);
  warn("negative runtimes, taken as 0", negative_runtimes_);
  warn("negative file sizes, taken as 0", negative_sizes_);

  workflow_.type_names = types_.release();
  workflow_.file_names = files_.release();
  workflow_.commands = commands_.pack(task_count());
  workflow_.inputs = finish_uses(inputs_);
  workflow_.outputs = finish_uses(outputs_);
  file_sizes_bytes_ = std::vector<std::int64_t>{};
  finish_edges();
  finish_inferred_edges();
  finish_order();

  std::vector<std::string> names = symbols_.release();
  workflow_.task_names.reserve(task_count());
  for (const Symbol own : symbol_of_task_) workflow_.task_names.push_back(std::move(names[own]));
  return std::move(workflow_);
}

}  // namespace troupe
