#include "analysis/replay/episode_replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/results/field_text.hpp"
#include "campaign/store/reader.hpp"
#include "campaign/workloads/execute/schedule.hpp"
#include "campaign/workloads/simulate/episode_job.hpp"
#include "sim/engine/episode.hpp"
#include "sim/trace/write.hpp"

namespace troupe {
namespace {

bool is_done(const TaskAttempt& attempt) {
  return attempt.end != never && attempt.fate == TaskAttempt::Fate::done;
}

/// Hands out a VM's cores by number, for pictures. Attempts must come in order of start.
class CoreNumbers {
 public:
  explicit CoreNumbers(const Replay& replay) : replay_(replay), free_at_(replay.trace.rentals.size()) {}

  Value::List take(const TaskAttempt& attempt) {
    std::vector<Duration>& free_at = free_at_[attempt.vm_number];
    Value::List cores;
    for (std::size_t core = 0; cores.size() < replay_.workflow->tasks[attempt.task].cores; ++core) {
      if (core == free_at.size()) free_at.emplace_back();
      if (free_at[core] > attempt.start) continue;
      free_at[core] = attempt.end;
      cores.emplace_back(core);
    }
    return cores;
  }

 private:
  const Replay& replay_;
  std::vector<std::vector<Duration>> free_at_;
};

/// A JSON list with one item a line. A million tasks as one Value would take gigabytes.
class JsonLines {
 public:
  void add(const Value::Table& item) { text_ += (text_.empty() ? "\n    " : ",\n    ") + to_json(item); }
  std::string member(std::string_view key) const {
    return fmt::format(",\n  \"{}\": [{}{}]", key, text_, text_.empty() ? "" : "\n  ");
  }

 private:
  std::string text_;
};

std::string vms_json(const Replay& replay) {
  JsonLines vms;
  for (std::size_t number = 0; const Trace::Rental& rental : replay.trace.rentals) {
    const VmType& type = replay.cloud->types[rental.type];
    vms.add({{"vm", number++},
             {"type", type.name},
             {"cores", type.cores},
             {"launched_s", to_seconds(rental.launched)},
             {"ready_s", to_seconds(rental.ready)},
             {"stopped_s", to_seconds(rental.stopped)},
             {"cost_usd", rental.cost_usd},
             {"interrupted", rental.interrupted}});
  }
  return vms.member("vms");
}

std::string attempts_json(const Replay& replay) {
  const Workflow& workflow = *replay.workflow;
  CoreNumbers core_numbers{replay};
  JsonLines done;
  JsonLines lost;
  for (const TaskAttempt& attempt : replay.trace.attempts) {
    Value::Table item{{"task", workflow.task_names[attempt.task]},
                      {"type", workflow.type_names[workflow.tasks[attempt.task].type]},
                      {"vm", attempt.vm_number},
                      {"cores", core_numbers.take(attempt)},
                      {"start_s", to_seconds(attempt.start)},
                      {"fetched_s", to_seconds(std::min(attempt.fetched, replay.trace.end))},
                      {"end_s", to_seconds(std::min(attempt.end, replay.trace.end))}};
    if (!is_done(attempt)) item.push_back({"fate", fate_name(attempt)});
    (is_done(attempt) ? done : lost).add(item);
  }
  return done.member("tasks") + lost.member("lost_attempts");
}

std::string scaling_json(const Replay& replay) {
  JsonLines loads;
  for (const Trace::Load& load : replay.trace.loads) {
    loads.add({{"time_s", to_seconds(load.time)}, {"demand", load.demand}, {"supply", load.supply}});
  }
  JsonLines decisions;
  for (const Trace::Decision& decision : replay.trace.decisions) {
    Value::Table targets;
    for (TypeId type = 0; type < decision.targets.size(); ++type) {
      if (decision.targets[type] > 0)
        targets.push_back({replay.cloud->types[type].name, decision.targets[type]});
    }
    decisions.add({{"time_s", to_seconds(decision.time)},
                   {"demand", decision.demand},
                   {"targets", std::move(targets)},
                   {"note", decision.note}});
  }
  return loads.member("load") + decisions.member("decisions");
}

}  // namespace

Replay::Replay(StoreReader& store, const StoredJob& job, std::vector<Label> job_labels,
               std::uint64_t job_sample)
    : labels(std::move(job_labels)), sample(job_sample) {
  RecipeSources sources{*job.recipe, [&](const FileRef& file) { return store.read_file(file); }};
  const EpisodeRecipe recipe{*job.recipe, sources};
  const Simulation& simulation = recipe.simulation;
  workflow = simulation.scenario.graph->workflow;
  cloud = simulation.scenario.cloud;

  Output replayed;
  try {
    Episode episode{simulation.scenario, *simulation.autoscaler, *simulation.scheduler};
    const Outcome outcome = episode.run(recipe.luck(sample), Detail::all, &trace);
    for (const EpisodeMetric& metric : episode_metrics(simulation.scenario)) {
      metrics.set(metric.name, outcome.*metric.figure);
      replayed.add_row(std::array{outcome.*metric.figure});
    }
  } catch (const EpisodeFailure& error) {
    failure = error.what();
  }
  store.read(job.id, {sample, sample + 1}, [&](Range /*range*/, const Output& stored) {
    if (stored.packed == replayed.packed) return;
    throw Error(
        "this build does not reproduce the stored result; replay it with the build that ran the campaign");
  });
}

std::string_view fate_name(const TaskAttempt& attempt) {
  static constexpr std::array<std::string_view, 3> names{"done", "failed", "interrupted"};
  return attempt.end == never ? "unfinished" : names[static_cast<std::size_t>(attempt.fate)];
}

std::string replay_csv(const Replay& replay) {
  std::string text = "task,vm,start_s,end_s,cores,vm_type,vm_cores\n";
  for (const TaskAttempt& attempt : replay.trace.attempts) {
    if (!is_done(attempt)) continue;
    const VmType& type = replay.cloud->types[replay.trace.rentals[attempt.vm_number].type];
    text += fmt::format("{},{},{},{},{},{},{}\n", csv_field(replay.workflow->task_names[attempt.task]),
                        attempt.vm_number, number_text(to_seconds(attempt.start)),
                        number_text(to_seconds(attempt.end)), replay.workflow->tasks[attempt.task].cores,
                        csv_field(type.name), type.cores);
  }
  return text;
}

std::string replay_json(const Replay& replay) {
  Value labels{Value::Table{}};
  for (const Label& label : replay.labels) labels.set(label.key, label.value);
  Value::List arrivals;
  for (const Duration arrival : replay.trace.arrivals) arrivals.emplace_back(to_seconds(arrival));
  const Value::Table head{{"format", "troupe-plan"},
                          {"version", plan_format_version},
                          {"labels", labels},
                          {"sample", replay.sample},
                          {"failure", replay.failure ? Value{*replay.failure} : Value{}},
                          {"metrics", replay.metrics},
                          {"arrivals_s", arrivals}};
  std::string text;
  for (const auto& [key, value] : head)
    text += fmt::format("{}\n  \"{}\": {}", text.empty() ? '{' : ',', key, to_json(value));
  return text + vms_json(replay) + attempts_json(replay) + scaling_json(replay) + "\n}\n";
}

std::string replay_trace(const Replay& replay) {
  std::string text = trace_csv_header();
  const std::string run = std::to_string(replay.sample);
  for (const TaskAttempt& attempt : replay.trace.attempts) {
    const TraceRow row{attempt.task, attempt.start, std::min(attempt.end, replay.trace.end),
                       !is_done(attempt)};
    append_trace_row(text, *replay.workflow, row, run);
  }
  return text;
}

}  // namespace troupe
