// The plain CSV: task, start and end, and optionally type, reads, writes, run, cores, status and input_bytes.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

/// Names with ';' between them, each perhaps followed by "=bytes".
void read_files(const Column& column, std::vector<FileMention>& files, Tally& odd_names) {
  files.clear();
  for_each_part(column.text(), ";", [&](std::string_view part) {
    const std::size_t sign = part.rfind('=');
    const bool has_size = sign != std::string_view::npos && sign > 0 && sign + 1 < part.size() &&
                          part.find_first_not_of("0123456789", sign + 1) == std::string_view::npos;
    files.push_back(has_size ? FileMention{part.substr(0, sign), parse_number(part.substr(sign + 1))}
                             : FileMention{part});
    const bool has_size_in_units =
        !has_size && sign != std::string_view::npos && parse_size(part.substr(sign + 1));
    if (has_size_in_units || part.find(',') != std::string_view::npos) odd_names.add(part);
  });
}

/// Notices what spreadsheets do to times.
class TimeCheck {
 public:
  void add(const Timing& timing, const Column& start, const Column& end) {
    for (const auto& [time, column] : {std::pair{timing.start, &start}, std::pair{timing.end, &end}}) {
      const bool is_date = time > 24h * 3650;
      if (!are_dates_) are_dates_ = is_date;
      if (is_date != are_dates_)
        column->fail("other times in the file are " + std::string{is_date ? "seconds" : "dates"});
      whole_minutes_ &= is_date && time % 1min == 0s;
      // The day numbers of the years 2000 to 2099.
      day_numbers_ &= time > 36'526s && time < 73'051s && column->text().find(':') == std::string_view::npos;
    }
    day_numbers_ &= timing.end - timing.start < 1s;
  }

  void refuse_total(const Timing& timing, const Column& task) {
    const double end_s = to_seconds(timing.end);
    if (lower_case(task.name()).starts_with("total") && rows_ > 1 && std::abs(end_s - sum_of_ends_s_) < 1) {
      task.fail("this row sums the others; delete it");
    }
    sum_of_ends_s_ += end_s;
    ++rows_;
  }

  void finish(const Place& file, HistoryBuilder& history) const {
    if (!are_dates_) return;
    if (day_numbers_) {
      throw InputError(
          file,
          "the times look like a spreadsheet's day numbers; format them as yyyy-mm-dd hh:mm:ss or, if "
          "they are seconds, count them from the start of the run");
    }
    Tally rounded;
    if (whole_minutes_) rounded.add(*file.file);
    history.warn("files whose times are all whole minutes, as when a spreadsheet drops the seconds", rounded);
  }

 private:
  std::optional<bool> are_dates_;
  double sum_of_ends_s_ = 0;
  std::size_t rows_ = 0;
  bool whole_minutes_ = true;
  bool day_numbers_ = true;
};

}  // namespace

void read_plain_trace(Table& table, HistoryBuilder& history) {
  const Column task{table, {"task", "task_name", "name", "task_id", "job", "id"}};
  const Column start{table, {"start", "start_s", "start_time", "started", "begin"}};
  const Column end{table, {"end", "end_s", "end_time", "ended", "finish", "finished", "stop"}};
  const Column type{table, {"type", "task_type"}};
  const Column reads{table, {"reads", "inputs", "input"}};
  const Column writes{table, {"writes", "outputs", "output"}};
  const Column run{table, {"run", "run_id"}};
  const Column cores{table, {"cores"}};
  const Column status{table, {"status", "state"}};
  const Column input_bytes{table, {"input_bytes"}};
  const Place file{table.place().file};
  if (!task && !start && !end) {
    throw InputError(
        file,
        "not a trace: expected a Snakemake log, a Nextflow trace, the output of sacct -P, or a CSV with "
        "the columns task, start and end");
  }
  if (!start && !end)
    throw InputError(table.place(), "the trace has no times: it needs the columns 'start' and 'end'");
  if (!task || !start || !end) table.column(!task ? "task" : !start ? "start" : "end");
  // With only one of the two no file could join tasks, so the other is probably misspelt.
  if (static_cast<bool>(reads) != static_cast<bool>(writes)) table.column(reads ? "writes" : "reads");

  Tally unread;
  for (std::size_t column = 0; column < table.header().size(); ++column) {
    const auto is_at = [&](const Column& known) { return known.index() == column; };
    const std::array known{task, start, end, type, reads, writes, run, cores, status, input_bytes};
    if (!table.header()[column].empty() && std::ranges::none_of(known, is_at))
      unread.add(table.header()[column]);
  }
  history.warn(
      "columns other than task, start, end, type, reads, writes, run, status, cores and input_bytes, not "
      "read",
      unread);

  TimeCheck check;
  Tally untimed;
  Tally odd_names;
  TaskRecord record{.may_be_retried = !status,
                    .file_knowledge = reads ? FileKnowledge::observed : FileKnowledge::none};
  while (table.next_row()) {
    record.task = task.name();
    record.type = type.name();
    record.run = run.name();
    record.cores = cores.number().value_or(1);
    record.input_bytes = input_bytes.number();
    if (record.input_bytes.value_or(0) < 0 || record.input_bytes > 1e18)
      input_bytes.fail("expected a size in bytes");
    record.outcome = status.outcome();
    read_files(reads, record.reads, odd_names);
    read_files(writes, record.writes, odd_names);
    record.timing.reset();
    const auto started = start.moment();
    const auto ended = end.moment();
    if (started && ended) {
      record.timing = Timing{*started, *started, *ended};
      check.add(*record.timing, start, end);
      check.refuse_total(*record.timing, task);
    } else if (record.outcome == TaskStatus::done) {
      if (status.text().empty() && record.type.empty() && record.reads.empty() && record.writes.empty()) {
        (started ? end : start).fail("a task needs its times, unless its status is failed or cached");
      }
      untimed.add(record.task);
    }
    history.add(record, table.place());
  }
  check.finish(file, history);
  history.warn("rows without a start or an end", untimed);
  history.warn("names taken whole as one file's; put ';' between files, and give sizes in whole bytes",
               odd_names);
}

}  // namespace troupe
