// What Slurm's `sacct` prints.
#include <fmt/core.h>

#include <charconv>

#include "sim/trace/clock_change.hpp"
#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

/// "[D-]HH:MM:SS", "MM:SS", or the seconds of ElapsedRaw.
std::optional<Duration> elapsed_in(const Column& column) {
  std::string_view text = column.text();
  if (text.empty()) return std::nullopt;
  std::optional<Duration> days = Duration{};
  if (const std::size_t dash = text.find('-'); dash != std::string_view::npos) {
    days = parse_duration(fmt::format("{}d", text.substr(0, dash)));
    text.remove_prefix(dash + 1);
  }
  const auto clock =
      parse_duration(fmt::format("{}{}", std::ranges::count(text, ':') == 1 ? "0:" : "", text));
  if (!days || !clock) column.fail("expected a duration such as 1-02:30:00");
  return *days + *clock;
}

/// What each job of a row adds to its name: "_3" for the id 7_3, and one for each index of 7_[2,5-9:2%4], the
/// part of an array that has not started. Job ids differ from run to run, but names and indices do not.
std::vector<std::string> name_endings(const Column& id) {
  constexpr std::uint32_t most_array_tasks = 4'000'001;  // Slurm's limit for MaxArraySize.
  const std::string_view text = id.name();
  const std::size_t bracket = text.find('[');
  if (bracket == std::string_view::npos)
    return {std::string{text.substr(std::min(text.find_first_of("_+"), text.size()))}};
  const auto refuse = [&] {
    id.fail("expected an array's indices; if sacct has cut them short, run it with SLURM_BITSTR_LEN=0");
  };
  if (!text.ends_with(']')) refuse();
  std::vector<std::string> endings;
  for_each_part(text.substr(bracket + 1, text.find_first_of("%]", bracket) - bracket - 1), ",",
                [&](std::string_view range) {
                  const auto take = [&](std::string_view sign, std::uint32_t number) {
                    if (!range.starts_with(sign)) return number;
                    const auto [stop, error] =
                        std::from_chars(range.data() + sign.size(), range.data() + range.size(), number);
                    if (error != std::errc{} || number >= most_array_tasks) refuse();
                    range.remove_prefix(stop - range.data());
                    return number;
                  };
                  const std::uint32_t first = take("", 0);
                  const std::uint32_t last = take("-", first);
                  const std::uint32_t step = take(":", 1);
                  if (!range.empty() || last < first || step == 0 || endings.size() > most_array_tasks)
                    refuse();
                  for (std::uint32_t index = first; index <= last; index += step)
                    endings.push_back(fmt::format("_{}", index));
                });
  return endings;
}

struct SacctJob {
  std::string task;
  std::string type;
  TaskStatus outcome;
  double cores;
  Place place;
};

}  // namespace

void read_sacct(Table& table, HistoryBuilder& history) {
  const Column id{table, {"JobID", "JobIDRaw"}};
  const Column name{table, {"JobName"}};
  const Column state{table, {"State"}};
  const Column eligible{table, {"Eligible"}};
  const Column start{table, {"Start"}};
  const Column end{table, {"End"}};
  const Column elapsed{table, {"Elapsed", "ElapsedRaw"}};
  const Column cpus{table, {"AllocCPUS", "NCPUS", "ReqCPUS"}};
  if (!start || (!end && !elapsed)) {
    const char* missing = start ? "End" : end || elapsed ? "Start" : "Start or End";
    throw InputError(table.place(), fmt::format("this sacct output has no {} column; get one with: {}",
                                                missing, sacct_command));
  }
  std::vector<SacctJob> jobs;
  std::vector<JobTimes> times;  // By job.
  while (table.next_row()) {
    // "7.batch" and "7.0" are steps inside job 7.
    if (id.name().find('.') < id.name().find('[')) continue;
    JobTimes job{.elapsed = elapsed_in(elapsed)};  // Leaves out time spent suspended.
    const auto started = start.moment();
    const auto ended = !end && started && job.elapsed ? *started + *job.elapsed : end.moment();
    // A job becomes eligible when its dependencies are met, so this leaves out the wait in the queue.
    if (started && ended) job.timing = Timing{eligible.moment().value_or(*started), *started, *ended};
    const bool is_local_time = start.text().size() == std::string_view{"2025-05-06T11:20:30"}.size();
    if (job.timing && !job.elapsed && is_local_time && may_span_clock_change(*job.timing)) {
      throw InputError(
          table.place(),
          fmt::format("this job ran in a night when clocks change, so Start and End may be an hour "
                      "off; get its Elapsed too, with: {}",
                      sacct_command));
    }
    const bool is_done = job.timing && (!state || equal_ignoring_case(state.text(), "COMPLETED"));
    const std::string_view stem =
        name.name().empty() ? id.name().substr(0, id.name().find_first_of("_+")) : name.name();
    for (const std::string& ending : name_endings(id)) {
      if (jobs.size() == max_trace_records) throw InputError(table.place(), "the trace has too many jobs");
      jobs.push_back({std::string{stem} + ending, std::string{name.name()},
                      is_done ? TaskStatus::done : TaskStatus::failed, cpus.number().value_or(1),
                      table.place()});
      times.push_back(job);
    }
  }
  undo_clock_changes(times);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const SacctJob& job = jobs[i];
    history.add({.task = job.task,
                 .type = job.type,
                 .outcome = job.outcome,
                 .timing = times[i].timing,
                 .runtime = times[i].elapsed,
                 .cores = job.cores},
                job.place);
  }
}

}  // namespace troupe
