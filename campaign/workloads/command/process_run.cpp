#include "campaign/workloads/command/process_run.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "campaign/store/output_files.hpp"
#include "campaign/workloads/command/program.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Sends a program's checkpoint file to the coordinator whenever it has been replaced.
class CheckpointWatch {
 public:
  CheckpointWatch(const CheckpointFile& file, Attempt& attempt)
      : name_(file.name), samples_(file.samples), scratch_(file.scratch), attempt_(attempt) {
    // A checkpoint is named after its range, as a job's last chunk changes with the number of samples.
    if (auto saved = attempt.checkpoint(); saved && saved->name == range_folder_name(samples_)) {
      saved->name = name_;
      scratch_.copy_in(*saved);
    }
    seen_ = FileStamp::at(scratch_.folder() / name_);
  }

  Clock::time_point due() const { return due_; }

  /// Only a file can be collected, so such a program would start afresh every time.
  std::optional<std::string> find_fault() const {
    std::error_code unreadable;
    if (!fs::is_directory(scratch_.folder() / name_, unreadable)) return std::nullopt;
    return checkpoint_is_folder(name_);
  }

  void look() {
    const Clock::time_point start = Clock::now();
    if (auto file = scratch_.snapshot(name_, seen_)) {
      file->name = range_folder_name(samples_);
      attempt_.save_checkpoint(samples_.first, *file);
    }
    // However large the file, copying it takes at most a tenth of the time.
    due_ = start + std::max<Clock::duration>(interval, 10 * (Clock::now() - start));
  }

  /// A program that rewrites the file in place may have been killed halfway through.
  void look_after_crash() {
    if (FileStamp::at(scratch_.folder() / name_).inode != seen_.inode) look();
  }

 private:
  static constexpr Duration interval = 200ms;

  std::string name_;
  Range samples_;
  Scratch& scratch_;
  Attempt& attempt_;
  FileStamp seen_;
  Clock::time_point due_ = Clock::now() + interval;
};

std::string why_it_cannot_start(const Launch& launch, int error) {
  const fs::path folder{launch.folder};
  const std::string& program = launch.arguments[0];
  if (access((folder / launch.stdin_path).c_str(), R_OK) != 0) {
    return fmt::format("its standard input '{}' is not {}", launch.stdin_path,
                       launch.stdin_path.starts_with('/') ? "on this node" : "among its inputs");
  }
  const std::string cannot = fmt::format("cannot start '{}': ", program);
  if (error != ENOENT) return cannot + std::generic_category().message(error);
  const bool is_here = access((folder / program).c_str(), F_OK) == 0;
  if (program.find('/') == std::string::npos) {
    return cannot + (is_here ? fmt::format("it is not in the PATH; write './{}'", program)
                             : "it is not in the node's PATH");
  }
  return cannot + (is_here
                       ? "its interpreter or loader is missing; check the #! line, also for Windows line ends"
                       : "the node has no such file");
}

std::string failure_text(const Launch& launch, const Ending& ending) {
  if (ending.start_error != 0) return why_it_cannot_start(launch, ending.start_error);
  if (ending.out_of_memory)
    return "out of memory: the kernel killed it; set `memory` to what one process needs";
  if (ending.signal != 0)
    return fmt::format("killed by signal {} ({})", ending.signal, strsignal(ending.signal));
  if (ending.exit_status == 0) return "cut short by SIGTERM";
  return fmt::format("exit status {}", ending.exit_status);
}

}  // namespace

TimeLimit::TimeLimit(Duration limit)
    : limit_(limit), end_(Clock::now() + (limit > 0s ? std::min<Duration>(limit, 87'600h) : 87'600h)) {}

Duration TimeLimit::left() const { return std::chrono::ceil<Duration>(end_ - Clock::now()); }

ProcessFailure TimeLimit::failure() const {
  return {has_passed() ? fmt::format("it ran past its time limit of {}", duration_text(limit_))
                       : "cut short"};
}

ProcessFailure failure_of(const Launch& launch, const Ending& ending, Attempt& attempt) {
  if (ending.terminated) {
    // If the node got the same signal, it is about to cancel this attempt, which then uses up no retry.
    pollfd cancelled{attempt.cancel_descriptor(), POLLIN, 0};
    poll(&cancelled, 1, 1000);
  }
  // Shells and the loader end with these when a command or a library is missing or cannot be run.
  const bool found_nothing = ending.exit_status == 126 || ending.exit_status == 127;
  return ProcessFailure{failure_text(launch, ending), ending.start_error != 0 ? FailedAt::start
                                                      : found_nothing         ? FailedAt::lookup
                                                                              : FailedAt::run};
}

std::optional<ProcessFailure> supervise(const Launch& launch, ProcessSupervisor& supervisor,
                                        Duration time_limit, OutputSink& sink, Attempt& attempt,
                                        const std::optional<CheckpointFile>& checkpoint_file) {
  std::optional<CheckpointWatch> checkpoint;
  if (checkpoint_file) checkpoint.emplace(*checkpoint_file, attempt);
  const int cancel = attempt.cancel_descriptor();
  const TimeLimit limit{time_limit};
  supervisor.start(launch);
  std::optional<Ending> ending;
  while (!ending) {
    const Clock::time_point now = Clock::now();
    const bool must_end = attempt.cancelled() || sink.overflowed() || limit.has_passed();
    if (checkpoint && (must_end || now >= checkpoint->due())) {
      checkpoint->look();
      if (auto fault = checkpoint->find_fault()) {
        supervisor.kill(sink);
        return ProcessFailure{std::move(*fault)};
      }
    }
    if (must_end) {
      ProcessFailure failure = limit.failure();
      supervisor.kill(sink);
      return failure;
    }
    const Duration until_look = checkpoint ? std::chrono::ceil<Duration>(checkpoint->due() - now) : 1h;
    ending = supervisor.wait(sink, cancel, std::min(limit.left(), until_look));
  }
  if (ending->succeeded()) {
    if (auto fault = checkpoint ? checkpoint->find_fault() : std::nullopt)
      return ProcessFailure{std::move(*fault)};
    return std::nullopt;
  }
  if (checkpoint) ending->signal != 0 ? checkpoint->look_after_crash() : checkpoint->look();
  return failure_of(launch, *ending, attempt);
}

}  // namespace troupe
