// The logs that Snakemake keeps in .snakemake/log, or its console output.
#include <fmt/core.h>

#include <array>
#include <map>

#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

constexpr std::string_view start_of_snakemake = "Building DAG of jobs";

/// What follows `prefix` in `line`, if it starts so.
std::optional<std::string_view> after(std::string_view line, std::string_view prefix) {
  if (!line.starts_with(prefix)) return std::nullopt;
  return line.substr(prefix.size());
}

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

/// The id in a line such as "Job 3: Sorting", which a rule with a `message` prints for its name and files.
std::optional<std::string_view> id_before_message(std::string_view line) {
  const auto rest = after(line, "Job ");
  if (!rest || !rest->substr(leading_digits(*rest).size()).starts_with(':')) return std::nullopt;
  return leading_digits(*rest);
}

/// The time of a line such as "[Mon Jan  6 10:00:00 2025]". Version 9 puts a group's heading after it.
std::optional<Duration> time_of(std::string_view line) {
  const std::size_t end = line.find(']');
  if (!line.starts_with('[') || end == std::string_view::npos) return std::nullopt;
  if (end + 1 < line.size() && !line.substr(end).starts_with("] Group job ")) return std::nullopt;
  return parse_timestamp(line.substr(1, end - 1));
}

/// Whether `text` is one of the notes that Snakemake's io/fmt.py puts in brackets after a file's name.
bool is_annotation(std::string_view text) {
  constexpr std::array<std::string_view, 11> notes{"pipe",
                                                   "service",
                                                   "nodelocal",
                                                   "update",
                                                   "before update",
                                                   "cached",
                                                   "dynamic",
                                                   "in storage",
                                                   "retrieve from storage",
                                                   "only provide storage uri",
                                                   "send to storage"};
  const std::string_view first = text.substr(0, text.find(", "));
  return first.starts_with("access: ") || std::ranges::find(notes, first) != notes.end();
}

void add_files(std::string_view list, std::vector<FileMention>& files) {
  while (!list.empty()) {
    std::size_t end = std::min(list.find(", "), list.size());
    std::string_view name = list.substr(0, end);
    // Two notes may share the brackets, with a comma between them.
    if (const std::size_t open = name.rfind(" ("); open != std::string_view::npos) {
      const std::size_t close = std::min(list.find(')', open), list.size());
      if (close + 1 >= end && is_annotation(list.substr(open + 2, close - open - 2))) {
        name = name.substr(0, open);
        end = close + 1;
      }
    }
    if (!trim(name).empty() && name != "<TBD>") files.push_back({trim(name)});
    list.remove_prefix(std::min(end + 2, list.size()));
  }
}

/// The lines of a job's `message` after its first, which `rest` begins with. They reach to the job's reason.
/// If the log gives none, they are the indented lines that follow at once.
std::string_view rest_of_message(std::string_view rest, std::size_t indent) {
  const auto lines_until = [&](auto is_past) {
    std::string_view ahead = rest;
    for (std::string_view next = ahead; !next.empty() && !is_past(take_line(next));) ahead = next;
    const std::string_view lines = rest.substr(0, rest.size() - ahead.size());
    return std::pair{lines, trim(take_line(ahead))};
  };
  const auto [lines, next] = lines_until([](std::string_view line) {
    line = trim(line);
    return line.starts_with("Reason: ") || line.starts_with(start_of_snakemake) || time_of(line) ||
           id_before_message(line);
  });
  if (next.starts_with("Reason: ")) return lines;
  return lines_until([&](std::string_view line) {
           return trim(line).empty() || time_of(trim(line)) || line.find_first_not_of(" \t") <= indent;
         })
      .first;
}

/// The part of a log from one start of Snakemake to the next. In console output, that may be the start of a
/// Snakemake that only runs a job for the main one.
struct Section {
  bool starts_run = true;
  std::optional<Duration> last_time;
};

struct Job {
  std::string name;  ///< Its rule or its message.
  std::string_view wildcards;
  std::optional<Duration> start;
  std::optional<Duration> end;
  std::uint32_t line = 0;
  std::size_t first_section = 0;
  std::size_t last_section = 0;
  std::optional<std::size_t> group;
  TaskRecord record;
};

class SnakemakeReader {
 public:
  SnakemakeReader(std::string_view text, std::string_view file, HistoryBuilder& history)
      : text_(text), rest_(text), place_(Place::in(file)), history_(history) {}

  void read() {
    while (!rest_.empty()) {
      ++place_.line;
      read_line(take_line(rest_));
    }
    close_block();
    while (!running_.empty()) end_job(running_.begin()->first, TaskStatus::failed);
    const Place file{place_.file};
    if (ended_.empty()) {
      throw InputError(file,
                       "this Snakemake log has no jobs: nothing had to be done, or it ran with --quiet");
    }
    const auto is_done = [](const Job& job) { return job.record.outcome == TaskStatus::done; };
    if (std::ranges::none_of(ended_, is_done) && text_.find("This was a dry-run") != std::string_view::npos) {
      throw InputError(file, "this Snakemake log is of a dry run, so it has no times");
    }
    add_jobs();
  }

 private:
  void read_line(std::string_view whole_line) {
    const std::string_view line = trim(whole_line);
    const std::size_t indent = whole_line.find_first_not_of(" \t");
    const std::optional<Duration> time = time_of(line);
    if (block_ && !time && (after(line, "Reason: ") || (!line.empty() && indent > block_indent_))) {
      read_field(line);
      return;
    }
    close_block();
    if (time) now_ = sections_.back().last_time = time;
    if (line.starts_with("group job ") || (time && line.find("] Group job ") != std::string_view::npos)) {
      group_sizes_.push_back(0);
    } else if (line.starts_with("Finished job")) {
      const std::string_view rest = line.substr(std::min(line.find_first_of("0123456789"), line.size()));
      const std::string_view id = leading_digits(rest);
      const std::string_view rule = after(rest.substr(id.size()), " (Rule: ").value_or("");
      report_end(id, TaskStatus::done, rule.substr(0, rule.find(')')));
    } else if (line.starts_with("Error in rule ") || line.starts_with("Error in group ") ||
               (line == "jobs:" && indent > 0)) {  // Version 9 lists a failed group's jobs with no heading.
      const std::string_view rule = after(line, "Error in rule ").value_or("");
      open_block(indent, {}, {.type = rule.substr(0, rule.find(':'))});
      block_is_error_ = true;
    } else if (line.starts_with(start_of_snakemake)) {
      sections_.push_back({.last_time = now_});
    } else if (const auto id = id_before_message(line)) {
      block_id_ = *id;
      open_block(indent, {}, {});
      const std::string message = read_message(line.substr(line.find(':') + 1));
      block_->name = message.empty() ? line : message;
    } else if (line.ends_with(':')) {
      const std::string_view kind = after(line, "local").value_or(line);
      auto rule = after(kind, "rule ");
      if (!rule) rule = after(kind, "checkpoint ");
      if (!rule) return;
      rule->remove_suffix(1);
      open_block(indent, *rule, {.type = *rule, .file_knowledge = FileKnowledge::declared});
    }
  }

  /// Returns the whole message as one line.
  std::string read_message(std::string_view opening) {
    const std::string_view lines = rest_of_message(rest_, block_indent_);
    rest_.remove_prefix(lines.size());
    place_.line += static_cast<std::uint32_t>(std::ranges::count(lines, '\n'));
    std::string message{trim(opening)};
    for_each_part(lines, "\n",
                  [&](std::string_view line) { message.append(message.empty() ? "" : " ").append(line); });
    return message;
  }

  void open_block(std::size_t indent, std::string_view name, TaskRecord record) {
    block_ = Job{.name = std::string{name},
                 .start = now_,
                 .line = place_.line,
                 .first_section = sections_.size() - 1,
                 .record = std::move(record)};
    block_indent_ = indent;
  }

  void read_field(std::string_view line) {
    const std::size_t colon = std::min(line.find(": "), line.size());
    const std::string_view key = line.substr(0, colon);
    const std::string_view value = line.substr(std::min(colon + 2, line.size()));
    TaskRecord& record = block_->record;
    if (key == "jobid" && block_is_error_) report_end(value, TaskStatus::failed, record.type);
    if (key == "jobid") block_id_ = value;
    if (key == "input") add_files(value, record.reads);
    if (key == "output" || key == "log" || key == "benchmark") add_files(value, record.writes);
    if (key == "wildcards") block_->wildcards = value;
    if (key == "threads") record.cores = parse_number(value).value_or(1);
    if (key != "Reason") return;
    for_each_part(value, "; ", [&](std::string_view reason) {
      for (const char* heading : {"Input files updated by another job: ", "Updated input files: "}) {
        if (const auto files = after(reason, heading)) add_files(*files, record.reads);
      }
      if (const auto files = after(reason, "Missing output files: ")) {
        add_files(*files, record.writes);
        record.file_knowledge = FileKnowledge::declared;
      }
    });
  }

  void close_block() {
    if (!block_) return;
    if (!block_is_error_ && !block_id_.empty()) {
      end_job(block_id_, TaskStatus::failed);  // Started again with no error in between.
      if (block_indent_ > 0 && !group_sizes_.empty()) {
        block_->group = group_sizes_.size() - 1;
        ++group_sizes_.back();
      }
      running_.emplace(block_id_, std::move(*block_));
    }
    block_.reset();
    block_id_ = {};
    block_is_error_ = false;
  }

  /// The log says that a job has ended, so all since its start is one run. `rule` may be empty.
  void report_end(std::string_view id, TaskStatus outcome, std::string_view rule) {
    const auto found = running_.find(id);
    if (found == running_.end()) return;
    Job& job = found->second;
    if (job.record.type.empty()) job.record.type = rule;
    for (Section& section : std::span{sections_}.subspan(job.first_section + 1)) section.starts_run = false;
    end_job(id, outcome);
  }

  void end_job(std::string_view id, TaskStatus outcome) {
    auto found = running_.extract(id);
    if (!found) return;
    Job& job = ended_.emplace_back(std::move(found.mapped()));
    job.end = now_;
    job.last_section = sections_.size() - 1;
    job.record.outcome = outcome;
  }

  void add_jobs() {
    std::vector<std::size_t> run_of_section;
    std::vector<std::optional<Duration>> run_ends;
    for (const Section& section : sections_) {
      if (section.starts_run) run_ends.emplace_back();
      run_ends.back() = section.last_time;
      run_of_section.push_back(run_ends.size() - 1);
    }
    for (Job& job : ended_) {
      const std::size_t run = run_of_section[job.first_section];
      if (run_of_section[job.last_section] != run) job.end = run_ends[run];  // Its run was cut short.
      add_job(job, std::to_string(run));
    }
    history_.warn("jobs in groups, each given an equal part of its group's time", grouped_);
  }

  void add_job(Job& job, std::string_view run) {
    // Job ids may differ from run to run, but a rule and its wildcards do not.
    if (!job.wildcards.empty()) job.name += fmt::format(" ({})", job.wildcards);
    job.record.task = job.name;
    job.record.run = run;
    if (job.start && job.end) {
      // The log is in local time, so a job that spans the end of summer time may seem to end before its
      // start.
      const Duration end = *job.end < *job.start ? *job.end + std::chrono::hours{1} : *job.end;
      job.record.timing = Timing{*job.start, *job.start, end};
      if (job.group && group_sizes_[*job.group] > 1) {
        job.record.runtime = (end - *job.start) / group_sizes_[*job.group];
        grouped_.add(job.name);
      }
    }
    history_.add(job.record, {place_.file, job.line});
  }

  std::string_view text_;
  std::string_view rest_;  ///< The lines not yet read.
  Place place_;
  HistoryBuilder& history_;
  std::optional<Duration> now_;
  std::vector<Section> sections_{Section{}};
  std::optional<Job> block_;  ///< The job or error whose indented fields are being read.
  std::size_t block_indent_ = 0;
  std::string_view block_id_;
  bool block_is_error_ = false;
  std::map<std::string_view, Job> running_;
  std::vector<Job> ended_;
  std::vector<int> group_sizes_;
  Tally grouped_;
};

}  // namespace

void read_snakemake_log(std::string_view text, std::string_view file, HistoryBuilder& history) {
  SnakemakeReader{text, file, history}.read();
}

}  // namespace troupe
