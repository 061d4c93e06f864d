// The plain CSV: task, start and end, and optionally type, reads, writes, run, cores, status and input_bytes.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>

#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

/// File names such as "f,g" and "h=5MB", which may be one name or may hold others.
class OddNames {
 public:
  void add(std::string_view name, const Table& table) {
    const std::size_t sign = name.rfind('=');
    const bool has_size_in_units = sign != std::string_view::npos && parse_size(name.substr(sign + 1));
    if (!has_size_in_units && name.find(',') == std::string_view::npos) return;
    tally_.add(name);
    for_each_part(name, ",", [&](std::string_view piece) {
      const std::string file{piece.substr(0, piece.rfind('='))};
      const Mention& first =
          pieces_.try_emplace(file, Mention{std::string{name}, table.place()}).first->second;
      if (first.name != name) refuse(first, file);
    });
  }

  /// Refuses a name whose two readings would give different edges.
  void finish(HistoryBuilder& history) const {
    for (const auto& [file, mention] : pieces_) {
      if (history.has_file(file)) refuse(mention, file);
    }
    history.warn("names taken whole as one file's; put ';' between files, and give sizes in whole bytes",
                 tally_);
  }

 private:
  struct Mention {
    std::string name;
    Place place;
  };

  [[noreturn]] static void refuse(const Mention& mention, std::string_view file) {
    throw InputError(mention.place,
                     fmt::format("{} may be one file's name, or may name {}; put ';' between files and give "
                                 "sizes in whole bytes, or end a whole name with its size, as in NAME=0",
                                 quoted_name(mention.name), quoted_name(file)));
  }

  std::map<std::string, Mention> pieces_;
  Tally tally_;
};

/// Names with ';' between them, each perhaps followed by "=bytes".
void read_files(const Table& table, const Column& column, std::vector<FileMention>& files,
                OddNames& odd_names) {
  files.clear();
  for_each_part(column.text(), ";", [&](std::string_view part) {
    const std::size_t sign = part.rfind('=');
    const bool has_size = sign != std::string_view::npos && sign > 0 && sign + 1 < part.size() &&
                          part.find_first_not_of("0123456789", sign + 1) == std::string_view::npos;
    files.push_back(has_size ? FileMention{part.substr(0, sign), parse_number(part.substr(sign + 1))}
                             : FileMention{part});
    const bool is_sized_list = has_size && part.find('=') < part.find(',') && part.find(',') < sign;
    if (!has_size || is_sized_list) odd_names.add(part, table);
  });
}

/// Refuses times with no date, such as 14:20:30, where a run may have passed midnight.
class MidnightCheck {
 public:
  void add(std::string_view run, const Timing& timing, const Column& end) {
    if (timing.end < timing.start)
      end.fail("the task ends before it starts; if it ran past midnight, give each time its date");
    runs_[std::string{run}].push_back(timing);
  }

  /// A run that stayed within one day has its longest pause overnight.
  void finish(const Place& file) {
    for (auto& [run, timings] : runs_) {
      std::ranges::sort(timings, {}, &Timing::start);
      Duration longest_pause{};
      Duration last_end = timings.front().end;
      for (const Timing& timing : timings) {
        longest_pause = std::max(longest_pause, timing.start - last_end);
        last_end = std::max(last_end, timing.end);
      }
      if (last_end < 24h && longest_pause > timings.front().start + 24h - last_end) {
        throw InputError(file,
                         fmt::format("these times either pass midnight or hold a pause of {}; give each "
                                     "time its date, or write seconds",
                                     duration_text(longest_pause)));
      }
    }
  }

 private:
  std::map<std::string, std::vector<Timing>> runs_;
};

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
    tasks_under_one_ += timing.end - timing.start < 1s;
    has_instant_task_ |= timing.end == timing.start;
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
    if (day_numbers_ && 2 * tasks_under_one_ >= rows_) {
      throw InputError(
          file,
          "the times look like a spreadsheet's day numbers; format them as yyyy-mm-dd hh:mm:ss or, if "
          "they are seconds, count them from the start of the run");
    }
    if (whole_minutes_ && has_instant_task_) {
      throw InputError(file,
                       "the times have lost their seconds, as in a spreadsheet, so some tasks take no "
                       "time; format them as yyyy-mm-dd hh:mm:ss");
    }
    Tally rounded;
    if (whole_minutes_) rounded.add(*file.file);
    history.warn("files whose times are all whole minutes, as when a spreadsheet drops the seconds", rounded);
  }

 private:
  std::optional<bool> are_dates_;
  double sum_of_ends_s_ = 0;
  std::size_t rows_ = 0;
  std::size_t tasks_under_one_ = 0;  ///< Second or day.
  bool whole_minutes_ = true;
  bool day_numbers_ = true;
  bool has_instant_task_ = false;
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
  MidnightCheck midnight;
  Tally untimed;
  OddNames odd_names;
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
    read_files(table, reads, record.reads, odd_names);
    read_files(table, writes, record.writes, odd_names);
    record.timing.reset();
    const auto started = start.moment();
    const auto ended = end.moment();
    if (started && ended) {
      record.timing = Timing{*started, *started, *ended};
      check.add(*record.timing, start, end);
      if (start.is_time_of_day()) midnight.add(record.run, *record.timing, end);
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
  midnight.finish(file);
  history.warn("rows without a start or an end", untimed);
  odd_names.finish(history);
}

}  // namespace troupe
