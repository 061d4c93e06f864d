#include "sim/trace/history.hpp"

#include <fmt/core.h>

#include <functional>
#include <tuple>
#include <unordered_set>

#include "sim/base/text.hpp"

namespace troupe {

bool History::always_precedes(TaskId first, TaskId second, Duration Timing::* moment) const {
  if (first == second) return false;
  std::span<const Sighting> few = sightings[first];
  std::span<const Sighting> many = sightings[second];
  const bool swapped = few.size() > many.size();
  if (swapped) std::swap(few, many);
  auto match = many.begin();
  for (const Sighting& one : few) {
    if (match != many.end() && match->run < one.run) {
      match = std::ranges::lower_bound(match, many.end(), one.run, {}, &Sighting::run);
    }
    if (match == many.end()) break;
    if (match->run != one.run) continue;
    if ((swapped ? *match : one).timing.end > (swapped ? one : *match).timing.*moment) return false;
    ++match;
  }
  return true;
}

void HistoryBuilder::begin_file(std::string_view file) {
  file_ = Place::in(file);
  first_attempt_of_file_ = attempts_.size();
  first_run_of_file_ = history_.run_count;
  runs_of_file_ = {};
}

void HistoryBuilder::add(const TaskRecord& record, const Place& place) {
  if (attempts_.size() == max_trace_records || reads_.size() + writes_.size() > max_workflow_file_uses) {
    throw InputError(place, fmt::format("the traces are over the limit of {} records or {} file uses",
                                        count_text(max_trace_records), count_text(max_workflow_file_uses)));
  }
  if (record.task.empty()) throw InputError(place, "a task has no name");
  Attempt attempt{.name = names_.add(record.task),
                  .run = first_run_of_file_ + runs_of_file_.add(record.run),
                  .cores = static_cast<float>(std::clamp(record.cores, 1.0, 1e9)),
                  .outcome = record.outcome,
                  .file_knowledge = record.file_knowledge,
                  .may_be_retried = record.may_be_retried,
                  .timing = record.timing,
                  .runtime = record.runtime,
                  .input_bytes = record.input_bytes};
  if (!record.type.empty()) attempt.type = types_.add(record.type);
  if (attempt.timing) {
    Timing& timing = *attempt.timing;
    if (timing.end < timing.start) {
      throw InputError(place, fmt::format("task {} ends {} before it starts", quoted_name(record.task),
                                          duration_text(timing.start - timing.end)));
    }
    timing.ready = std::min(timing.ready, timing.start);
    if (!attempt.runtime) attempt.runtime = timing.end - timing.start;
  }
  if (!record.input_bytes) {
    for (const FileMention& read : record.reads) {
      if (read.size_bytes) attempt.input_bytes = attempt.input_bytes.value_or(0) + *read.size_bytes;
    }
  }
  add_files(record.reads, reads_);
  add_files(record.writes, writes_);
  attempts_.push_back(attempt);
  history_.run_count = first_run_of_file_ + runs_of_file_.size();
}

void HistoryBuilder::add_files(const std::vector<FileMention>& mentions, ListCollector<FileId>& uses) {
  for (const FileMention& mention : mentions) {
    const FileId file = files_.add(mention.name);
    history_.file_sizes_bytes.resize(files_.size());
    history_.file_sizes_bytes[file] = std::max(history_.file_sizes_bytes[file], mention.size_bytes);
    uses.add(static_cast<std::uint32_t>(attempts_.size()), file);
  }
}

void HistoryBuilder::end_file() const {
  const auto own = std::span{attempts_}.subspan(first_attempt_of_file_);
  if (own.empty()) throw InputError(file_, "the trace has no tasks");
  if (std::ranges::all_of(
          own, [](const Attempt& each) { return !each.timing && each.outcome != TaskStatus::failed; })) {
    throw InputError(file_, "the trace has no times: no task has both a start and an end");
  }
}

void HistoryBuilder::note_unstable_name(const Place& place, std::string cause) {
  if (!unstable_name_) unstable_name_.emplace(place, std::move(cause));
}

/// `attempts` have one name and one run, and are in order of time. A failure is followed by a retry. A
/// success is followed by another task with the same name, unless the format cannot tell failures and the two
/// do not overlap.
void HistoryBuilder::merge_attempts_of_run(std::span<const std::uint32_t> attempts) {
  const std::string name = names_[attempts_[attempts.front()].name];
  std::vector<Attempt*> failures;
  Attempt* previous = nullptr;
  std::uint32_t task_count = 0;
  for (const std::uint32_t index : attempts) {
    Attempt& attempt = attempts_[index];
    const auto follows = [&](const Attempt* earlier) {
      return earlier &&
             (!earlier->timing || !attempt.timing || earlier->timing->end <= attempt.timing->start);
    };
    Attempt* replaced = nullptr;
    if (!failures.empty() && follows(failures.back())) {
      replaced = failures.back();
      failures.pop_back();
      retried_.add(name);
    } else if (follows(previous) && previous->may_be_retried) {
      replaced = previous;
      repeated_.add(name);
    }
    if (replaced) {
      replaced->is_replaced = true;
      attempt.name = replaced->name;
      if (replaced->timing && attempt.timing) attempt.timing->ready = replaced->timing->ready;
    } else if (++task_count > 1) {
      std::string numbered = fmt::format("{} #{}", name, task_count);
      while (names_.find(numbered).value_or(original_names_) < original_names_) numbered += '#';
      attempt.name = names_.add(numbered);
      namesakes_.add(name);
      if (!follows(previous) && attempt.file_knowledge != FileKnowledge::declared) {
        note_unstable_name({},
                           fmt::format("tasks named {} run side by side, so they cannot be matched across "
                                       "runs; give each its own name, or give one run",
                                       quoted_name(name)));
      }
    }
    if (attempt.outcome == TaskStatus::failed) failures.push_back(&attempt);
    previous = &attempt;
  }
}

void HistoryBuilder::merge_attempts() {
  original_names_ = names_.size();
  ListCollector<std::uint32_t> collector;
  for (std::uint32_t index = 0; index < attempts_.size(); ++index)
    collector.add(attempts_[index].name, index);
  std::vector<std::uint32_t> order = collector.pack(names_.size()).items;
  for (auto first = order.begin(); first != order.end();) {
    const std::uint32_t name = attempts_[*first].name;
    const auto last =
        std::find_if(first, order.end(), [&](auto index) { return attempts_[index].name != name; });
    std::ranges::sort(first, last, {}, [&](std::uint32_t index) {
      const Attempt& attempt = attempts_[index];
      return std::tuple{attempt.run, attempt.timing ? attempt.timing->start : Duration::min(), index};
    });
    while (first != last) {
      const std::uint32_t run = attempts_[*first].run;
      const auto run_end = std::find_if(first, last, [&](auto index) { return attempts_[index].run != run; });
      if (run_end - first > 1) merge_attempts_of_run({first, run_end});
      first = run_end;
    }
  }
  warn("failed attempts that were tried again, left out", retried_);
  warn("rows that repeat a task, taken as retries of it; if they are separate runs, add a 'run' column",
       repeated_);
  warn("tasks that share a name within a run, numbered by their start", namesakes_);
}

std::vector<TaskId> HistoryBuilder::number_tasks() {
  std::vector<Timing> runs(history_.run_count, {Duration::max(), Duration::max(), Duration::min()});
  for (const Attempt& attempt : attempts_) {
    if (!attempt.timing) continue;
    Timing& run = runs[attempt.run];
    run.ready = std::min(run.ready, attempt.timing->ready);
    run.end = std::max(run.end, attempt.timing->end);
  }
  std::vector<History::TaskFacts> facts(names_.size());
  std::vector<std::uint32_t> times_seen(names_.size());
  for (const Attempt& attempt : attempts_) {
    History::TaskFacts& task = facts[attempt.name];
    task.file_knowledge = std::max(task.file_knowledge, attempt.file_knowledge);
    if (attempt.type) task.type = attempt.type;
    if (attempt.input_bytes) task.input_bytes = attempt.input_bytes;
    task.cores = std::max<double>(task.cores, attempt.cores);
    if (!attempt.timing || attempt.is_replaced) continue;
    const double count = ++times_seen[attempt.name];
    task.mean_ready_s +=
        (to_seconds(attempt.timing->ready - runs[attempt.run].ready) - task.mean_ready_s) / count;
    task.mean_end_s += (to_seconds(attempt.timing->end - runs[attempt.run].ready) - task.mean_end_s) / count;
  }
  std::erase_if(runs, [](const Timing& run) { return run.end < run.ready; });
  for (const Timing& run : runs) history_.mean_makespan += (run.end - run.ready) / std::ssize(runs);
  if (!runs.empty()) history_.first_start = std::ranges::min(runs, {}, &Timing::ready).ready;

  std::vector<std::string> names = names_.release();
  std::vector<std::uint32_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t name) {
    return std::tie(facts[name].mean_ready_s, facts[name].mean_end_s, names[name]);
  });
  std::vector<TaskId> task_of_name(names.size());
  for (const std::uint32_t name : order) {
    task_of_name[name] = history_.size();
    facts[name].name = std::move(names[name]);
    history_.tasks.push_back(std::move(facts[name]));
  }
  return task_of_name;
}

void HistoryBuilder::fill_task_lists(const std::vector<TaskId>& task_of_name) {
  const auto attempt_count = static_cast<std::uint32_t>(attempts_.size());
  const auto by_task = [&](ListCollector<FileId>& uses) {
    const PerTaskLists<FileId> by_attempt = uses.pack(attempt_count);
    for (std::uint32_t index = 0; index < attempt_count; ++index) {
      for (const FileId file : by_attempt[index]) uses.add(task_of_name[attempts_[index].name], file);
    }
    PerTaskLists<FileId> lists = uses.pack(history_.size());
    drop_repeats(lists, files_.size(), std::identity{});
    return lists;
  };
  history_.reads = by_task(reads_);
  history_.writes = by_task(writes_);

  std::erase_if(attempts_, [](const Attempt& attempt) { return attempt.is_replaced; });
  if (!std::ranges::is_sorted(attempts_, {}, &Attempt::run)) std::ranges::sort(attempts_, {}, &Attempt::run);
  ListCollector<Sighting> sightings;
  ListCollector<Measurement> measurements;
  std::vector<bool> is_measured(history_.size());
  // A cached row repeats an earlier measurement, so it counts only where there is no other.
  for (const TaskStatus outcome : {TaskStatus::done, TaskStatus::cached}) {
    for (const Attempt& attempt : attempts_) {
      const TaskId task = task_of_name[attempt.name];
      if (outcome == TaskStatus::done && attempt.timing) sightings.add(task, {attempt.run, *attempt.timing});
      if (attempt.outcome != outcome || !attempt.runtime ||
          (outcome == TaskStatus::cached && is_measured[task]))
        continue;
      measurements.add(task, {to_seconds(*attempt.runtime), attempt.input_bytes});
      is_measured[task] = true;
    }
  }
  attempts_ = std::vector<Attempt>{};
  history_.sightings = sightings.pack(history_.size());
  history_.measurements = measurements.pack(history_.size());
}

History HistoryBuilder::finish() {
  merge_attempts();
  if (unstable_name_ && history_.run_count > 1)
    throw InputError(unstable_name_->first, unstable_name_->second);
  fill_task_lists(number_tasks());
  if (history_.measurements.items.empty()) {
    throw InputError(
        first_run_of_file_ == 0 ? file_ : Place{},
        "no task finished: every one failed, was cancelled or was still running, so no runtime is known");
  }
  // The runs of one pipeline have the same oddities.
  std::unordered_set<std::string> told;
  std::erase_if(history_.warnings, [&](const std::string& warning) { return !told.insert(warning).second; });
  history_.type_names = types_.release();
  history_.file_names = files_.release();
  return std::move(history_);
}

}  // namespace troupe
