#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/base/error.hpp"
#include "sim/workflow/builder.hpp"

namespace troupe {

inline constexpr std::uint32_t max_trace_records = 20'000'000;

enum class TaskStatus : std::uint8_t {
  done,
  failed,  ///< Also cancelled, or still running when the trace ends.
  cached,  ///< Not run again. Any times are those of the run that made the result.
};

/// What is known of the files that a task reads and writes.
enum class FileKnowledge : std::uint8_t {
  none,
  observed,
  declared,  ///< By a workflow manager, for which the files are the dependencies, whatever the times.
};

/// Times on any clock that one run shares.
struct Timing {
  Duration ready{};  ///< When the task entered the queue, if the trace tells; otherwise its start.
  Duration start{};
  Duration end{};
};

struct FileMention {
  std::string_view name;
  std::optional<double> size_bytes = {};
};

/// One attempt at one task. Every format is read into these.
struct TaskRecord {
  std::string_view task;
  std::string_view type;
  std::string_view run;  ///< Tells apart the runs of one file.
  TaskStatus outcome = TaskStatus::done;
  std::optional<Timing> timing;
  std::optional<Duration> runtime;  ///< If not from start to end.
  double cores = 1;
  std::optional<double> input_bytes;  ///< If not the sum of the reads.
  /// Whether a later record with this name, in this run, replaces this one even if it is done.
  bool may_be_retried = false;
  FileKnowledge file_knowledge = FileKnowledge::none;
  std::vector<FileMention> reads;
  std::vector<FileMention> writes;
};

/// A task's last attempt in one run, with the time that its first became ready.
struct Sighting {
  std::uint32_t run;
  Timing timing;
};

struct Measurement {
  double runtime_s;
  std::optional<double> input_bytes;
};

/// All runs, by task. Tasks are numbered by their mean start, so the order of rows does not matter.
struct History {
  struct TaskFacts {
    std::string name;
    std::optional<std::uint32_t> type;
    double cores = 1;
    FileKnowledge file_knowledge = FileKnowledge::none;
    std::optional<double> input_bytes;
    /// Over its sightings, from the start of each one's run.
    double mean_ready_s = 0;
    double mean_end_s = 0;
  };

  std::vector<TaskFacts> tasks;
  PerTaskLists<Sighting> sightings;  ///< By ascending run.
  PerTaskLists<Measurement> measurements;
  PerTaskLists<FileId> reads;
  PerTaskLists<FileId> writes;
  std::vector<std::string> type_names;
  std::vector<std::string> file_names;
  std::vector<std::optional<double>> file_sizes_bytes;
  std::uint32_t run_count = 0;
  Duration first_start{};
  Duration mean_makespan{};
  std::vector<std::string> warnings;

  TaskId size() const { return static_cast<TaskId>(tasks.size()); }

  /// Whether `first` ended by the given moment of `second` in every run that has both.
  bool always_precedes(TaskId first, TaskId second, Duration Timing::* moment) const;
};

/// Gathers the records of one or more trace files.
class HistoryBuilder {
 public:
  void begin_file(std::string_view file);
  /// Throws InputError, at `place`, for a record that makes no sense.
  void add(const TaskRecord& record, const Place& place);
  /// Refuses a file that gave no record with times.
  void end_file() const;
  void warn(std::string_view what, const Tally& tally) { tally.report(what, history_.warnings); }
  /// Notes a task whose name may be another's in the next run. `finish` refuses it if there are several runs.
  void note_unstable_name(const Place& place, std::string cause);
  /// Whether any record so far reads or writes this file.
  bool has_file(std::string_view name) const { return files_.find(name).has_value(); }

  /// Merges the attempts at each task. Refuses traces in which no task finished. Call it once.
  History finish();

 private:
  struct Attempt {
    std::uint32_t name;  ///< In `names_`; a second task with one name gets another in `finish`.
    std::uint32_t run;
    std::optional<std::uint32_t> type;
    float cores;
    TaskStatus outcome;
    FileKnowledge file_knowledge;
    bool may_be_retried;
    bool is_replaced = false;
    std::optional<Timing> timing;
    std::optional<Duration> runtime;
    std::optional<double> input_bytes;
  };

  void add_files(const std::vector<FileMention>& mentions, ListCollector<FileId>& uses);
  void merge_attempts();
  void merge_attempts_of_run(std::span<const std::uint32_t> attempts);
  std::vector<TaskId> number_tasks();
  void fill_task_lists(const std::vector<TaskId>& task_of_name);

  Place file_;
  std::size_t first_attempt_of_file_ = 0;
  std::uint32_t first_run_of_file_ = 0;
  NameTable runs_of_file_;
  NameTable names_;
  std::uint32_t original_names_ = 0;  ///< How many of `names_` come from the traces.
  NameTable types_;
  NameTable files_;
  std::vector<Attempt> attempts_;
  ListCollector<FileId> reads_;  ///< By attempt.
  ListCollector<FileId> writes_;
  std::optional<std::pair<Place, std::string>> unstable_name_;
  Tally retried_;
  Tally repeated_;
  Tally namesakes_;
  History history_;
};

}  // namespace troupe
