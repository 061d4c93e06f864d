#include "campaign/command/runner.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "campaign/command/capture.hpp"
#include "campaign/command/failed_files.hpp"
#include "campaign/command/shell.hpp"
#include "campaign/store/output_files.hpp"
#include "sim/base/error.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A node's idle workplaces. They pass from job to job, and with them their copies of the inputs.
class WorkplacePool {
 public:
  std::unique_ptr<Workplace> take(Workshop& workshop) {
    std::unique_lock lock{mutex_};
    if (idle_.empty()) {
      const int number = made_++;
      lock.unlock();
      return std::make_unique<Workplace>(workshop.scratch() / fmt::format("command-{}", number), workshop);
    }
    std::unique_ptr<Workplace> workplace = std::move(idle_.back());
    idle_.pop_back();
    return workplace;
  }

  void give_back(std::unique_ptr<Workplace> workplace) {
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(workplace));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workplace>> idle_;
  int made_ = 0;
};

/// The environment that a `setup` line left, once it has succeeded on this node.
struct SetupResult {
  std::mutex mutex;
  std::optional<std::vector<std::string>> environment;
};

/// Sends a program's checkpoint file to the coordinator whenever it has been replaced.
class CheckpointWatch {
 public:
  CheckpointWatch(std::string name, Range samples, Scratch& scratch, Attempt& attempt)
      : name_(std::move(name)), samples_(samples), scratch_(scratch), attempt_(attempt) {
    // A checkpoint is named after its range, as a job's last chunk changes with the number of samples.
    if (auto saved = attempt.checkpoint(); saved && saved->name == range_folder_name(samples)) {
      saved->name = name_;
      scratch.copy_in(*saved);
    }
    seen_ = FileStamp::at(scratch.folder() / name_);
  }

  Clock::time_point due() const { return due_; }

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

/// Runs a program until it ends or must be killed. Gives the cause if it fails.
std::optional<std::string> supervise(const Launch& launch, Guardian& guardian, Duration time_limit,
                                     OutputSink& sink, Attempt& attempt, CheckpointWatch* checkpoint) {
  const int cancel = attempt.cancel_descriptor();
  const Clock::time_point limit =
      time_limit > 0s ? Clock::now() + std::min<Duration>(time_limit, 87'600h) : Clock::time_point::max();
  guardian.start(launch);
  std::optional<Ending> ending;
  while (!ending) {
    const Clock::time_point now = Clock::now();
    const bool must_end = attempt.cancelled() || sink.overflowed() || now >= limit;
    if (checkpoint && (must_end || now >= checkpoint->due())) checkpoint->look();
    if (must_end) {
      guardian.kill(sink);
      return now >= limit ? fmt::format("it ran past its time limit of {}", duration_text(time_limit))
                          : "cut short";
    }
    const Clock::time_point wake = checkpoint ? std::min(limit, checkpoint->due()) : limit;
    ending = guardian.wait(sink, cancel, std::chrono::ceil<Duration>(wake - now));
  }
  if (ending->succeeded()) return std::nullopt;
  if (checkpoint) ending->signal != 0 ? checkpoint->look_after_crash() : checkpoint->look();
  if (ending->terminated) {
    // If the node got the same signal, it is about to cancel this attempt, which then uses up no retry.
    pollfd cancelled{cancel, POLLIN, 0};
    poll(&cancelled, 1, 1000);
  }
  return failure_text(launch, *ending);
}

std::vector<std::string> own_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable; ++variable) variables.emplace_back(*variable);
  return variables;
}

}  // namespace

CommandRunner::CommandRunner(const Recipe& recipe, Workshop& workshop)
    : program_(Program::of(recipe)), cores_(recipe.cores), workshop_(workshop) {
  for (const FileRef& input : recipe.inputs) {
    if (std::ranges::binary_search(program_.setup_inputs, input.name)) setup_inputs_.push_back(input);
    if (std::ranges::count(program_.templates, input.name) > 0) {
      templates_.push_back({input, workshop.read(input)});
    } else {
      inputs_.push_back(input);
    }
  }
}

void CommandRunner::run(Range samples, Output& output, Attempt& attempt) {
  auto& pool = workshop_.shared<WorkplacePool>(Digest::of("workplaces"));
  const std::uint64_t step = program_.unit == Program::Unit::chunk ? samples.count() : 1;
  for (Range part{samples.first, samples.first + step}; part.first < samples.end;
       part = {part.end, part.end + step}) {
    std::unique_ptr<Workplace> workplace;
    try {
      workplace = pool.take(workshop_);
      run_and_collect(part, *workplace, output, attempt);
    } catch (const SampleFailure&) {
      pool.give_back(std::move(workplace));
      throw;
    } catch (const std::exception& error) {
      // Nobody knows what state this workplace is in, so it goes.
      std::error_code ignored;
      if (workplace) {
        const fs::path folder = workplace->scratch.folder();
        workplace.reset();
        fs::remove_all(folder, ignored);
      }
      throw SampleFailure{part, error.what()};
    }
    pool.give_back(std::move(workplace));
  }
}

void CommandRunner::run_and_collect(Range samples, Workplace& workplace, Output& output, Attempt& attempt) {
  Capture capture{samples, program_.log_limit_bytes};
  const std::optional<std::string> failure = run_process(samples, workplace, capture, attempt);
  capture.finish();
  std::vector<std::string> patterns;
  patterns.reserve(program_.outputs.size());
  for (const std::string& pattern : program_.outputs)
    patterns.push_back(fill(pattern, program_.placeholders(samples)));
  const auto failed = [&](std::string cause) {
    if (attempt.cancelled()) return SampleFailure{samples, std::move(cause)};
    return SampleFailure{samples, std::move(cause),
                         collect_failed_files(capture, patterns, samples, workplace.scratch, workshop_)};
  };

  // A program that crashed may have been cut off in the middle of a row.
  if (failure && !capture.overflowed()) throw failed(*failure + capture.last_words());
  if (auto fault = capture.find_fault(program_.unit != Program::Unit::job && !program_.allows_missing_rows))
    throw failed(std::move(*fault));
  try {
    for (OutputFile& file : workplace.scratch.collect(patterns, samples))
      output.files.push_back(std::move(file));
  } catch (const SampleFailure& missing) {
    throw failed(missing.cause + capture.last_words());
  }
  // Nothing else would tell where an adaptive chunk began and ended.
  capture.move_into(output.records, program_.is_adaptive());
}

std::optional<std::string> CommandRunner::run_process(Range samples, Workplace& workplace, OutputSink& sink,
                                                      Attempt& attempt) {
  Scratch& scratch = workplace.scratch;
  const Placeholders placeholders = program_.placeholders(samples);
  std::vector<Label> variables = program_.variables(placeholders, cores_);
  variables.push_back({"PWD", scratch.folder()});
  if (environment_.empty()) {
    environment_ = node_environment(samples, attempt);
    std::erase_if(environment_, [&](std::string_view inherited) {
      return std::ranges::count(variables, inherited.substr(0, inherited.find('=')), &Label::key) > 0;
    });
    environment_.resize(environment_.size() + variables.size());
  }
  std::ranges::transform(variables, environment_.end() - std::ssize(variables),
                         [](const Label& variable) { return variable.key + '=' + variable.value; });

  scratch.prepare(inputs_);
  for (const auto& [file, text] : templates_)
    scratch.write(file.name, fill(text, placeholders), file.executable);
  if (program_.makes_output_folders) {
    for (const std::string& name : program_.outputs)
      fs::create_directories((scratch.folder() / name).parent_path());
  }
  std::optional<CheckpointWatch> checkpoint;
  if (!program_.checkpoint.empty())
    checkpoint.emplace(fill(program_.checkpoint, placeholders), samples, scratch, attempt);

  std::vector<std::string> arguments = program_.command;
  for (std::string& argument : arguments) argument = fill(argument, placeholders);
  const std::string stdin_path =
      program_.stdin_file.empty() ? "/dev/null" : fill(program_.stdin_file, placeholders);
  return supervise({arguments, environment_, scratch.folder().native(), stdin_path}, workplace.guardian,
                   program_.time_limit, sink, attempt, checkpoint ? &*checkpoint : nullptr);
}

std::vector<std::string> CommandRunner::node_environment(Range samples, Attempt& attempt) {
  if (program_.setup.empty()) return own_environment();
  const Digest key = Digest::of_parts({"setup", program_.setup, digest_of(setup_inputs_).hex()});
  auto& result = workshop_.shared<SetupResult>(key);
  const std::scoped_lock lock{result.mutex};
  if (!result.environment) result.environment = run_setup("setup-" + key.hex(), samples, attempt);
  return *result.environment;
}

// The folder stays, so that `setup` can build a program there and put it in the PATH.
std::vector<std::string> CommandRunner::run_setup(const std::string& name, Range samples, Attempt& attempt) {
  const std::string script = std::string{find_module_line} + R"(
    troupe_line=$1 troupe_file=$2; set --
    eval "$troupe_line" && env -0 >"$troupe_file")";
  Workplace workplace{workshop_.scratch() / name, workshop_};
  workplace.scratch.prepare(setup_inputs_);
  const std::string saved = workplace.scratch.folder().native() + ".environment";
  const char* shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  const std::vector<std::string> arguments{shell, "-c", script, "setup", program_.setup, saved};
  const std::vector<std::string> inherited = own_environment();
  Capture capture{samples, 0};
  auto failure = supervise({arguments, inherited, workplace.scratch.folder().native()}, workplace.guardian,
                           {}, capture, attempt, nullptr);
  if (!failure && !fs::exists(saved)) failure = "it left the shell, by `exit` or `exec`";
  if (failure)
    throw SampleFailure{samples, fmt::format("`setup` failed: {}{}", *failure, capture.last_words())};

  const std::string listed = read_file(saved);
  fs::remove(saved);
  std::vector<std::string> environment;
  for (std::size_t at = 0; at < listed.size(); at += environment.back().size() + 1)
    environment.emplace_back(&listed[at]);
  return environment;
}

std::unique_ptr<Runner> make_command_runner(const Recipe& recipe, Workshop& workshop) {
  return std::make_unique<CommandRunner>(recipe, workshop);
}

}  // namespace troupe
