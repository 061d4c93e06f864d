#include "sim/trace/read.hpp"

#include <array>
#include <cmath>

#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

bool is_snakemake_log(std::string_view text) {
  const std::string_view top = text.substr(0, std::size_t{1} << 20);
  constexpr std::array signs{"Building DAG of jobs", "\n    jobid: ", "\nFinished job"};
  return std::ranges::any_of(signs,
                             [&](const char* sign) { return top.find(sign) != std::string_view::npos; });
}

}  // namespace

Column::Column(const Table& table, std::initializer_list<std::string_view> names) : table_(table) {
  for (const std::string_view each : names) {
    if (!index_) index_ = table.find_column(each);
  }
}

std::string_view Column::text() const {
  const std::string_view cell = name();
  constexpr std::array blanks{"-", "Unknown", "None", "NA", "N/A", "#N/A", "null", "NaN", "NaT"};
  return std::ranges::any_of(blanks, [&](std::string_view blank) { return equal_ignoring_case(cell, blank); })
             ? ""
             : cell;
}

std::optional<double> Column::number() const {
  if (text().empty()) return std::nullopt;
  return table_.number(*index_);
}

std::optional<Duration> Column::moment() const {
  if (text().empty()) return std::nullopt;
  if (const auto number = table_.try_number(*index_)) {
    // As seconds, 1e11 would be in the year 5138; as milliseconds it is in 1973.
    if (*number >= 1e13 || *number <= -1e11) fail("too large for seconds or for milliseconds since 1970");
    if (*number >= 1e9 && text().find_first_of("eE") <= std::string_view{"1.23456"}.size())
      fail("a spreadsheet has rounded this time; save the column as whole numbers, from the original file");
    return Duration{std::llround(*number * (*number >= 1e11 ? 1e3 : 1e6))};
  }
  if (text().find(':') <= 3) {
    if (const auto clock = parse_duration(text())) return clock;
  }
  const auto time = table_.try_timestamp(*index_);
  if (!time) fail("expected seconds, or a time such as 2025-05-06T11:20:30");
  return time;
}

TaskStatus Column::outcome() const {
  if (text().empty()) return TaskStatus::done;
  const std::string word = " " + lower_case(text()) + " ";
  const auto is_among = [&](std::string_view words) { return words.find(word) != std::string_view::npos; };
  if (is_among(" ok done completed complete finished success succeeded ")) return TaskStatus::done;
  if (is_among(" cached skipped ")) return TaskStatus::cached;
  if (!is_among(" failed fail error aborted cancelled canceled killed timeout lost new submitted running ")) {
    fail("expected completed, failed or cached");
  }
  return TaskStatus::failed;
}

void read_trace(std::string_view text, std::string_view file, HistoryBuilder& history) {
  history.begin_file(file);
  if (is_snakemake_log(text)) {
    read_snakemake_log(text, file, history);
  } else {
    constexpr std::array<std::string_view, 12> likely_columns{"task",     "start",  "end",     "type",
                                                              "reads",    "writes", "name",    "hash",
                                                              "realtime", "JobID",  "JobName", "State"};
    Table table{text, file, likely_columns};
    const bool is_plain =
        table.find_column("task") || (table.find_column("name") && table.find_column("end"));
    if (!is_plain && !table.find_column("end") &&
        Column{table, {"task_id", "hash", "native_id", "realtime"}}) {
      read_nextflow_trace(table, history);
    } else if (!is_plain && Column{table, {"JobID", "JobIDRaw", "JobName"}}) {
      read_sacct(table, history);
    } else {
      read_plain_trace(table, history);
    }
  }
  history.end_file();
}

}  // namespace troupe
