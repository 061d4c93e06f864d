#include "sim/trace/read.hpp"

#include <array>

#include "sim/trace/formats.hpp"
#include "sim/trace/unquoted.hpp"

namespace troupe {
namespace {

bool is_snakemake_log(std::string_view text) {
  const std::string_view top = text.substr(0, std::size_t{1} << 20);
  constexpr std::array signs{"Building DAG of jobs", "\n    jobid: ", "\nFinished job"};
  return std::ranges::any_of(signs,
                             [&](const char* sign) { return top.find(sign) != std::string_view::npos; });
}

constexpr std::array<std::string_view, 12> trace_columns{"task",     "start",  "end",     "type",
                                                         "reads",    "writes", "name",    "hash",
                                                         "realtime", "JobID",  "JobName", "State"};

void read_table(std::string_view text, std::string_view file, HistoryBuilder& history, DecimalMark mark) {
  Table table{text, file, trace_columns, mark};
  // A file that has another separator than its tool's, or a quoted header, has been saved by another program.
  const auto read_output = [&](char separator, const UnquotedColumns& unquoted, auto read) {
    if (table.separator() != separator || table.text_from_header().starts_with('"'))
      return read(table, history);
    const std::string csv = unquoted_to_csv(table, unquoted);
    Table quoted{csv, file, trace_columns, mark};
    read(quoted, history);
  };
  const bool is_plain = table.find_column("task") || (table.find_column("name") && table.find_column("end"));
  if (!is_plain && !table.find_column("end") && Column{table, {"task_id", "hash", "native_id", "realtime"}}) {
    read_output('\t', {.multiline = {"script", "env"}}, read_nextflow_trace);
  } else if (!is_plain && Column{table, {"JobID", "JobIDRaw", "JobName"}}) {
    read_output('|',
                {.single_line = {"JobName", "Constraints"},
                 .multiline = {"SubmitLine", "Comment", "AdminComment", "SystemComment", "Extra"}},
                read_sacct);
  } else {
    read_plain_trace(table, history);
  }
}

}  // namespace

void read_trace(std::string_view text, std::string_view file, HistoryBuilder& history,
                std::optional<char> decimal_mark) {
  history.begin_file(file);
  if (is_snakemake_log(text)) {
    read_snakemake_log(text, file, history);
  } else {
    const std::optional<std::string> csv = aligned_sacct_to_csv(text, file);
    read_table(csv ? *csv : text, file, history,
               {decimal_mark, "give the file's decimal mark with '--decimal .' or '--decimal ,'"});
  }
  history.end_file();
}

}  // namespace troupe
