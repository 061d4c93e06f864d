#include "campaign/workloads/execute/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <queue>
#include <unordered_map>

#include "sim/base/table.hpp"
#include "sim/base/text.hpp"
#include "sim/settings/value.hpp"
#include "sim/workflow/builder.hpp"

namespace troupe {
namespace {

constexpr double max_plan_seconds = 1e10;
constexpr double max_task_cores = 4096;

class ScheduleReader {
 public:
  explicit ScheduleReader(const Workflow& workflow) : workflow_(workflow), places_(workflow.size()) {
    for (TaskId task = 0; task < workflow.size(); ++task) tasks_.emplace(workflow.task_names[task], task);
  }

  void read_json(const Value& plan) {
    const Value* version = plan.find("version");
    if (version && version->integer("version") > plan_format_version) {
      throw InputError(
          plan.place,
          fmt::format("this plan has format {}, and this Troupe reads up to {}; use a newer Troupe",
                      version->integer(), plan_format_version));
    }
    for (const Value& entry : plan.at("tasks").list("tasks")) {
      const Value* cores = entry.find("cores");
      add(entry.at("task").display(), entry.at("vm").display(), entry.at("start_s").number("start_s"),
          entry.at("end_s").number("end_s"),
          !cores               ? 1
          : cores->is_number() ? cores->number()
                               : static_cast<double>(cores->list("cores").size()),
          plan.place);
    }
  }

  void read_csv(std::string_view text, std::string_view file) {
    constexpr std::array<std::string_view, 6> likely{"task", "vm", "start_s", "end_s", "start", "end"};
    Table table{text, file, likely};
    const auto time_column = [&](const std::string& name) {
      const std::optional<std::size_t> without_unit = table.find_column(name);
      return without_unit ? *without_unit : table.column(name + "_s");
    };
    const std::size_t task = table.column("task");
    const std::size_t vm = table.column("vm");
    const std::size_t start = time_column("start");
    const std::size_t end = time_column("end");
    const std::optional<std::size_t> cores = table.find_column("cores");
    while (table.next_row()) {
      std::string_view name = table.cell(task);
      if (!tasks_.contains(name)) name = without_formula_guard(name);
      if (table.cell(vm).empty()) table.fail(vm, "each task needs a VM");
      add(name, std::string{table.cell(vm)}, table.number(start), table.number(end),
          cores && !table.cell(*cores).empty() ? table.number(*cores) : 1, table.place());
    }
  }

  Schedule finish(std::string_view file) {
    for (TaskId task = 0; task < workflow_.size(); ++task) {
      if (!places_[task])
        throw InputError(Place::in(file), fmt::format("the plan lacks task {}", name_of(task)));
    }
    sort_steps();
    follow_parents();
    follow_cores();
    return std::move(schedule_);
  }

 private:
  std::string name_of(TaskId task) const { return quoted_name(workflow_.task_names[task]); }

  void add(std::string_view name, const std::string& vm, double start_s, double end_s, double cores,
           const Place& place) {
    const auto refuse = [&](std::string_view cause) {
      return InputError(place, fmt::format("task {} {}", quoted_name(name), cause));
    };
    const auto task = tasks_.find(name);
    if (task == tasks_.end()) throw refuse("is not in the workflow; is the plan for another one?");
    if (places_[task->second]) throw refuse("is in the plan twice");
    if (start_s < 0 || end_s < start_s || end_s > max_plan_seconds)
      throw refuse("must start at 0 or later, and end no sooner than it starts");
    if (cores < 1 || cores > max_task_cores)
      throw refuse(fmt::format("must have from 1 to {} cores", max_task_cores));
    places_[task->second] = place;
    const std::optional<double> number = parse_number(vm);  // A spreadsheet may have made 1.0 of 1.
    const auto [known, is_new] = vms_.try_emplace(number ? Value{*number}.display() : vm, vms_.size());
    if (is_new) schedule_.vm_names.push_back(known->first);
    schedule_.steps.push_back({task->second, known->second, static_cast<std::uint32_t>(cores),
                               from_seconds(start_s), from_seconds(end_s)});
  }

  void sort_steps() {
    std::vector<std::uint32_t>& position = schedule_.position;
    position.resize(workflow_.size());
    for (std::uint32_t i = 0; i < workflow_.size(); ++i) position[workflow_.order[i]] = i;
    std::ranges::sort(schedule_.steps, {}, [&](const Step& step) {
      return std::tuple{step.start, step.end, position[step.task]};
    });
    for (std::uint32_t i = 0; i < workflow_.size(); ++i) position[schedule_.steps[i].task] = i;
  }

  void follow_parents() {
    for (Step& step : schedule_.steps) {
      for (const TaskId parent : workflow_.parents[step.task]) {
        step.after.push_back(schedule_.position[parent]);
        if (schedule_.steps[step.after.back()].end <= step.start) continue;
        throw InputError(*places_[step.task], fmt::format("task {} starts before its parent {} ends",
                                                          name_of(step.task), name_of(parent)));
      }
    }
  }

  /// A task takes over the cores of its VM that came free first, and new ones only if none is free.
  void follow_cores() {
    using Core = std::pair<Duration, std::uint32_t>;  // When it comes free, and from which step.
    std::vector<std::priority_queue<Core, std::vector<Core>, std::greater<>>> vms(vms_.size());
    for (std::uint32_t i = 0; i < schedule_.steps.size(); ++i) {
      Step& step = schedule_.steps[i];
      auto& cores = vms[step.vm];
      for (std::uint32_t taken = 0; taken < step.cores && !cores.empty() && cores.top().first <= step.start;
           ++taken) {
        step.after.push_back(cores.top().second);
        cores.pop();
      }
      for (std::uint32_t taken = 0; taken < step.cores; ++taken) cores.emplace(step.end, i);
    }
    for (const auto& cores : vms) schedule_.cores += static_cast<std::uint32_t>(cores.size());
  }

  const Workflow& workflow_;
  std::unordered_map<std::string_view, TaskId> tasks_;
  std::unordered_map<std::string, std::uint32_t> vms_;
  std::vector<std::optional<Place>> places_;
  Schedule schedule_;
};

}  // namespace

Schedule read_schedule(std::string_view text, std::string_view file, const Workflow& workflow) {
  ScheduleReader reader{workflow};
  const std::size_t first = text.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (first != std::string_view::npos && text[first] == '{') {
    reader.read_json(parse_json(text, file));
  } else {
    reader.read_csv(text, file);
  }
  return reader.finish(file);
}

}  // namespace troupe
