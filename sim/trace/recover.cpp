#include "sim/trace/recover.hpp"

#include <fmt/core.h>

#include <functional>

#include "sim/base/dates.hpp"
#include "sim/base/text.hpp"
#include "sim/settings/value.hpp"
#include "sim/trace/edges.hpp"
#include "sim/trace/runtimes.hpp"
#include "sim/workflow/formats.hpp"

namespace troupe {
namespace {

void add_tasks(const History& history, const Runtimes& runtimes, WorkflowBuilder& builder) {
  Tally fitted;
  Tally sporadic;
  for (TaskId task = 0; task < history.size(); ++task) {
    const History::TaskFacts& facts = history.tasks[task];
    builder.add_task(facts.name,
                     facts.type ? history.type_names[*facts.type] : type_in_task_name(facts.name));
    builder.set_cores(task, facts.cores);
    const std::size_t runs = history.sightings[task].size();
    if (runs > 0 && runs < history.run_count) sporadic.add(facts.name);
    if (const auto& runtime = runtimes.of_task[task]) {
      builder.set_runtime(task, runtime->mean_s);
      builder.set_runtime_cv(task, runtime->cv);
      if (runtime->measurements == 0) fitted.add(facts.name);
    }
  }
  builder.warn("tasks that only some runs have, by name", sporadic);
  builder.warn("tasks never seen to finish, given the runtime that fits their type", fitted);
}

void add_files(const History& history, bool has_edges, WorkflowBuilder& builder) {
  const PerTaskLists<TaskId> writers =
      owners_by_key(history.writes, history.file_names.size(), std::identity{});
  const auto add_file = [&](FileId file) {
    const FileId added = builder.file(history.file_names[file]);
    builder.set_file_size(added, history.file_sizes_bytes[file].value_or(0));
    return added;
  };
  for (TaskId task = 0; task < history.size(); ++task) {
    for (const FileId file : history.reads[task]) {
      // A workflow with no edges takes them from its files, which would bring back those that the times ruled
      // out.
      if (has_edges || writers[file].empty()) builder.add_input(task, add_file(file));
    }
    for (const FileId file : history.writes[task]) builder.add_output(task, add_file(file));
  }
}

std::string summary_of(const History& history, const Workflow& workflow) {
  const std::size_t edges = workflow.parents.items.size();
  const std::size_t inferred = workflow.inferred_parents.items.size();
  return fmt::format("Recovered {} and {} from {}: {} certain (from files), {} inferred (from times)",
                     counted(workflow.size(), "task"), counted(edges, "edge"),
                     counted(history.run_count, "run"), count_text(edges - inferred), count_text(inferred));
}

Value recovery_facts(const History& history, const Runtimes& runtimes, const Workflow& workflow) {
  Value::List fits;
  for (std::size_t type = 0; type < runtimes.of_type.size(); ++type) {
    const RuntimeFit& fit = runtimes.of_type[type];
    if (fit.measurements == 0) continue;
    fits.emplace_back(Value::Table{{"category", history.type_names[type]},
                                   {"measurements", fit.measurements},
                                   {"meanInSeconds", fit.mean_s},
                                   {"interceptInSeconds", fit.intercept_s},
                                   {"secondsPerInputByte", fit.s_per_byte},
                                   {"rSquared", fit.r_squared}});
  }
  return Value::Table{
      {"runs", history.run_count},
      {"certainEdges", workflow.parents.items.size() - workflow.inferred_parents.items.size()},
      {"inferredEdges", workflow.inferred_parents.items.size()},
      {"warnings", Value::List(workflow.warnings.begin(), workflow.warnings.end())},
      {"runtimeFits", std::move(fits)}};
}

}  // namespace

Recovery recover_workflow(const History& history, std::string_view name) {
  std::vector<std::string> warnings = history.warnings;
  const RecoveredEdges edges = recover_edges(history, warnings);
  const Runtimes runtimes = estimate_runtimes(history);

  WorkflowBuilder builder;
  builder.set_name(name);
  for (std::string& warning : warnings) builder.warn(std::move(warning));
  add_tasks(history, runtimes, builder);
  add_files(history, !edges.empty(), builder);
  for (const RecoveredEdge& edge : edges) {
    builder.add_edge(edge.parent, edge.child);
    if (edge.is_inferred) builder.mark_inferred(history.tasks[edge.parent].name, edge.child);
  }

  Recovery recovery{builder.finish()};
  WfFormatNotes& notes = recovery.notes;
  notes.description = summary_of(history, recovery.workflow);
  notes.makespan = history.mean_makespan;
  notes.executed_at = timestamp_text(history.first_start);
  notes.recovery = recovery_facts(history, runtimes, recovery.workflow);
  for (const auto& estimate : runtimes.of_task)
    notes.measurements.push_back(estimate ? estimate->measurements : 0);
  return recovery;
}

}  // namespace troupe
