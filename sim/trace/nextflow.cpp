// The file that `nextflow run -with-trace` writes, with formatted values or raw ones.
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

/// "1m 5s", or raw milliseconds.
std::optional<Duration> span_in(const Column& column) {
  if (column.text().empty()) return std::nullopt;
  const auto span = parse_duration(std::string{column.text()} + (parse_number(column.text()) ? "ms" : ""));
  if (!span) column.fail("expected a duration such as 1m 5s");
  return span;
}

/// How much rounding may have added to a formatted duration.
Duration rounding_of(const Column& column, Duration span) {
  using namespace std::chrono_literals;
  if (parse_number(column.text()) || span < 1s) return 0s;
  return span < 1min ? 50ms : 500ms;
}

/// Nextflow's KB, MB and GB are powers of 1024.
std::optional<double> bytes_in(const Column& column) {
  std::string text{column.text()};
  if (text.size() > 2 && text.ends_with('B') && text[text.size() - 2] >= 'A') text.pop_back();
  const auto bytes = parse_size(text);
  return bytes ? std::optional{static_cast<double>(*bytes)} : std::nullopt;
}

/// The cores that a task kept busy, from "1563.2%" or the raw 1563.2.
double busy_cores(const Column& column) {
  if (column.text().empty()) return 1;
  std::string text{column.text().substr(0, column.text().find('%'))};
  std::ranges::replace(text, ',', '.');
  const auto percent = parse_number(text);
  if (!percent) column.fail("expected a percentage");
  return std::round(*percent / 100);
}

/// Whether a name is like "ALIGN (3)". Without a tag, Nextflow numbers a process's tasks as their inputs
/// arrive.
bool is_numbered(std::string_view name) {
  const std::size_t bracket = name.find(" (");
  return bracket != std::string_view::npos && name.ends_with(')') &&
         name.find_first_not_of("0123456789", bracket + 2) == name.size() - 1;
}

}  // namespace

void read_nextflow_trace(Table& table, HistoryBuilder& history) {
  const Column name{table, {"name", "process"}};
  const Column process{table, {"process"}};
  const Column tag{table, {"tag"}};
  const Column status{table, {"status"}};
  const Column submit{table, {"submit"}};
  const Column start{table, {"start"}};
  const Column complete{table, {"complete"}};
  const Column duration{table, {"duration"}};
  const Column realtime{table, {"realtime"}};
  const Column cpus{table, {"cpus"}};
  const Column cpu_percent{table, {"%cpu"}};
  const Column bytes_read{table, {"rchar", "read_bytes"}};
  if (!name) table.column("name");
  if (!(submit && duration) && !(start && realtime) &&
      !(complete && (submit || start || duration || realtime))) {
    throw InputError(
        table.place(),
        "this Nextflow trace has no times: it needs 'submit' and 'duration', or 'start' and 'complete', "
        "in trace.fields");
  }
  Tally unknown_cores;
  std::map<std::string, std::string> first_numbered;  // By process.
  while (table.next_row()) {
    std::string task{name.name()};
    if (task == process.name() && !tag.text().empty()) task.append(" (").append(tag.text()).append(")");
    TaskRecord record{.task = task,
                      .type = process ? process.name() : name.name().substr(0, task.find(" ("))};
    record.outcome = status.outcome();
    record.runtime = span_in(realtime);
    const auto requested = cpus.number();
    record.cores = requested ? *requested : busy_cores(cpu_percent);
    if (!requested && cpu_percent.text().empty() && record.outcome != TaskStatus::failed)
      unknown_cores.add(task);
    if (tag.text().empty() && is_numbered(task) &&
        first_numbered.try_emplace(std::string{record.type}, task).first->second != task) {
      history.note_unstable_name(
          table.place(),
          fmt::format(
              "the number in {} only counts arrivals, so tasks cannot be matched across runs; give the "
              "process a `tag` (and list tag in trace.fields if it is a number), or give one run",
              quoted_name(task)));
    }
    if (record.outcome != TaskStatus::failed) record.input_bytes = bytes_in(bytes_read);

    auto ready = submit.moment();
    auto started = start.moment();
    auto end = complete.moment();
    const auto waited_and_ran = span_in(duration);
    // The earliest end that rounding allows, so that no task seems to overlap one that followed it.
    if (!end && ready && waited_and_ran)
      end = *ready + *waited_and_ran - rounding_of(duration, *waited_and_ran);
    if (!end && started && record.runtime)
      end = *started + *record.runtime - rounding_of(realtime, *record.runtime);
    if (!ready && end && waited_and_ran)
      ready = *end - *waited_and_ran + rounding_of(duration, *waited_and_ran);
    if (!ready && !started && end && record.runtime) started = *end - *record.runtime;
    if (!started) started = ready;
    if (started && end) record.timing = Timing{ready.value_or(*started), *started, *end};
    history.add(record, table.place());
  }
  history.warn("tasks whose cores are unknown without 'cpus' or '%cpu' in trace.fields, given 1",
               unknown_cores);
}

}  // namespace troupe
