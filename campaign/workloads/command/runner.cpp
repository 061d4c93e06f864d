#include "campaign/workloads/command/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "campaign/workloads/command/capture.hpp"
#include "campaign/workloads/command/failed_files.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// A node's idle sandboxes. They pass from job to job, and with them their copies of the inputs.
class IdleSandboxes {
 public:
  std::unique_ptr<Sandbox> take(NodeStorage& storage) {
    std::unique_lock lock{mutex_};
    if (idle_.empty()) {
      const int number = made_++;
      lock.unlock();
      return std::make_unique<Sandbox>(storage.scratch() / fmt::format("command-{}", number), storage);
    }
    std::unique_ptr<Sandbox> sandbox = std::move(idle_.back());
    idle_.pop_back();
    return sandbox;
  }

  void give_back(std::unique_ptr<Sandbox> sandbox) {
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(sandbox));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Sandbox>> idle_;
  int made_ = 0;
};

/// What a `version` command last printed on this node.
struct VersionAnswer {
  std::mutex mutex;
  std::string text;
  Clock::time_point trusted_until;
};

/// Keeps the start of both streams. Some programs tell their version on standard error.
class VersionSink final : public OutputSink {
 public:
  void on_output(std::string_view bytes) override { output_ += bytes.substr(0, most_bytes - output_.size()); }
  void on_error(std::string_view bytes) override { error_ += bytes.substr(0, most_bytes - error_.size()); }
  bool overflowed() const override { return std::max(output_.size(), error_.size()) == most_bytes; }
  std::string text() const { return printable(trim(output_ + error_)); }

 private:
  static constexpr std::size_t most_bytes = 1 << 16;

  std::string output_;
  std::string error_;
};

}  // namespace

CommandRunner::CommandRunner(const Recipe& recipe, NodeStorage& storage)
    : program_(Program::of(recipe)), cores_(recipe.cores), storage_(storage) {
  std::vector<FileRef> ranked = recipe.inputs;
  for (const FileRef& input : ranked) first_output_time_ = std::max(first_output_time_, input.time_order + 1);
  rank_times(ranked);
  for (const FileRef& input : ranked) {
    if (std::ranges::binary_search(program_.setup_inputs, input.name)) setup_inputs_.push_back(input);
    if (std::ranges::count(program_.templates, input.name) > 0) {
      templates_.push_back({input, storage.read(input)});
    } else {
      inputs_.push_back(input);
    }
  }
  for (const Label& file : program_.files_in_place)
    edit_watches_.push_back(&storage.shared<EditWatch>(Digest::of_parts({"in place", file.key})));
  if (program_.setup.empty()) return;
  setup_key_ = Digest::of_parts({"setup", program_.setup, digest_of(setup_inputs_).hex()});
  setup_ = &storage.shared<NodeSetup>(setup_key_);
}

void CommandRunner::run(Range samples, Output& output, Attempt& attempt) {
  auto& idle = storage_.shared<IdleSandboxes>(Digest::of("sandboxes"));
  const std::uint64_t step = program_.unit == Program::Unit::chunk ? samples.count() : 1;
  for (Range part{samples.first, samples.first + step}; part.first < samples.end;
       part = {part.end, part.end + step}) {
    std::unique_ptr<Sandbox> sandbox;
    try {
      sandbox = idle.take(storage_);
      run_and_collect(part, *sandbox, output, attempt);
    } catch (const InputLost&) {
      idle.give_back(std::move(sandbox));
      throw;
    } catch (const SampleFailure&) {
      if (setup_) setup_->doubt();
      idle.give_back(std::move(sandbox));
      throw;
    } catch (const std::exception& error) {
      // Nobody knows what state this sandbox is in, so it goes.
      std::error_code ignored;
      if (sandbox) {
        const fs::path folder = sandbox->scratch.folder();
        sandbox.reset();
        fs::remove_all(folder, ignored);
      }
      throw SampleFailure{part, error.what()};
    }
    idle.give_back(std::move(sandbox));
  }
}

void CommandRunner::run_and_collect(Range samples, Sandbox& sandbox, Output& output, Attempt& attempt) {
  if (program_.unit == Program::Unit::job && !program_.version_command.empty()) {
    output.records.push_back(
        {samples, Record::Kind::standard_output, ask_version(samples, sandbox, attempt)});
    return;
  }
  Capture capture{samples, program_.log_limit_bytes};
  const std::optional<ProcessFailure> failure = run_process(samples, sandbox, capture, attempt);
  capture.finish();
  std::vector<std::string> patterns;
  patterns.reserve(program_.outputs.size());
  for (const std::string& pattern : program_.outputs)
    patterns.push_back(fill(pattern, program_.placeholders(samples)));
  const auto failed = [&](std::string cause) {
    if (attempt.cancelled()) return SampleFailure{samples, std::move(cause)};
    return SampleFailure{samples, std::move(cause),
                         collect_failed_files(capture, patterns, samples, sandbox.scratch, storage_),
                         failure ? failure->at : FailedAt::run};
  };

  // A program that crashed may have been cut off in the middle of a row.
  if (failure && !capture.overflowed()) throw failed(failure->cause + capture.last_words());
  if (auto fault = capture.find_fault(program_.unit != Program::Unit::job && !program_.allows_missing_rows))
    throw failed(std::move(*fault));
  try {
    for (OutputFile& file : sandbox.scratch.collect(patterns, samples, first_output_time_))
      output.files.push_back(std::move(file));
  } catch (const SampleFailure& missing) {
    throw failed(missing.cause + capture.last_words());
  }
  // Nothing else would tell where an adaptive chunk began and ended.
  capture.move_into(output.records, program_.is_adaptive());
}

std::optional<ProcessFailure> CommandRunner::run_process(Range samples, Sandbox& sandbox, OutputSink& sink,
                                                         Attempt& attempt) {
  Scratch& scratch = sandbox.scratch;
  const Placeholders placeholders = program_.placeholders(samples);
  set_environment(placeholders, scratch, samples, attempt);
  refuse_other_version(samples, sandbox, attempt);
  scratch.prepare(inputs_);
  for (const auto& [file, text] : templates_)
    scratch.write(file.name, fill(text, placeholders), file.executable);
  if (program_.makes_output_folders) {
    for (const std::string& name : program_.outputs)
      fs::create_directories((scratch.folder() / name).parent_path());
  }
  std::optional<CheckpointFile> checkpoint;
  if (!program_.checkpoint.empty())
    checkpoint.emplace(CheckpointFile{fill(program_.checkpoint, placeholders), samples, scratch});

  const std::vector<std::string> arguments = fill(program_.command, placeholders);
  const std::string stdin_path = fill(program_.stdin_file, placeholders);
  Launch launch = launch_of(arguments, scratch);
  if (!stdin_path.empty()) launch.stdin_path = stdin_path;
  return supervise(launch, sandbox.supervisor, program_.time_limit, sink, attempt, checkpoint);
}

Launch CommandRunner::launch_of(std::span<const std::string> arguments, const Scratch& scratch) const {
  return {.arguments = arguments,
          .environment = environment_,
          .folder = scratch.folder().native(),
          .state = surroundings_->state ? &*surroundings_->state : nullptr};
}

void CommandRunner::set_environment(const Placeholders& placeholders, const Scratch& scratch, Range samples,
                                    Attempt& attempt) {
  std::vector<Label> variables = program_.process_variables(placeholders);
  variables.push_back({"PWD", scratch.folder()});
  const auto assignment = [](const Label& variable) { return variable.key + '=' + variable.value; };
  auto current = setup_ ? run_setup(samples, attempt) : surroundings_;
  if (!current || current != surroundings_) {
    surroundings_ =
        current ? std::move(current) : std::make_shared<const Surroundings>(Surroundings::of_node());
    const std::vector<Label> threads = program_.thread_variables(cores_);
    environment_ = surroundings_->environment;
    std::erase_if(environment_, [&](std::string_view inherited) {
      const std::string_view name = inherited.substr(0, inherited.find('='));
      return std::ranges::count(variables, name, &Label::key) +
                 std::ranges::count(threads, name, &Label::key) >
             0;
    });
    std::ranges::transform(threads, std::back_inserter(environment_), assignment);
    environment_.resize(environment_.size() + variables.size());
  }
  std::ranges::transform(variables, environment_.end() - std::ssize(variables), assignment);
}

std::shared_ptr<const Surroundings> CommandRunner::run_setup(Range samples, Attempt& attempt) {
  const auto run = [&](const std::vector<std::string>& arguments, const fs::path& folder) {
    Sandbox sandbox{folder, storage_};
    sandbox.scratch.prepare(setup_inputs_);
    const Surroundings own = Surroundings::of_node();
    Capture capture{samples, 0};
    const Launch launch{arguments, own.environment, sandbox.scratch.folder().native()};
    if (const auto failure = supervise(launch, sandbox.supervisor, {}, capture, attempt))
      throw SampleFailure{samples,
                          fmt::format("`setup` failed: {}{}", failure->cause, capture.last_words()),
                          {},
                          FailedAt::start};
  };
  return setup_->surroundings(program_.setup, setup_key_, storage_, std::cref(run));
}

std::string CommandRunner::ask_version(Range samples, Sandbox& sandbox, Attempt& attempt) {
  auto& answer = storage_.shared<VersionAnswer>(ProgramVersions::key_of(program_));
  const std::scoped_lock lock{answer.mutex};
  if (Clock::now() < answer.trusted_until) return answer.text;
  set_environment(program_.placeholders(samples), sandbox.scratch, samples, attempt);
  sandbox.scratch.prepare(inputs_);
  const std::vector<std::string> arguments = fill(program_.version_command, program_.parameters);
  const Clock::time_point start = Clock::now();
  VersionSink sink;
  const auto failure = supervise(launch_of(arguments, sandbox.scratch), sandbox.supervisor,
                                 program_.time_limit, sink, attempt);
  answer.text = sink.text();
  if (sink.overflowed()) throw SampleFailure{samples, "`version` printed more than the limit of 64 KiB"};
  if (failure || answer.text.empty()) {
    throw SampleFailure{
        samples,
        fmt::format("`version` failed: {}\n{}", failure ? failure->cause : "it printed nothing",
                    shortened(answer.text, 400)),
        {},
        FailedAt::start};
  }
  // The program may be replaced while the node runs. Asking again takes a hundredth of one slot's time.
  answer.trusted_until = start + 100 * (Clock::now() - start);
  return answer.text;
}

void CommandRunner::refuse_other_version(Range samples, Sandbox& sandbox, Attempt& attempt) {
  constexpr std::string_view advice =
      "Put the program back and use --retry-failed, or start again with --redo";
  for (std::size_t i = 0; i < edit_watches_.size(); ++i) {
    if (const Label& file = program_.files_in_place[i];
        edit_watches_[i]->is_edited(file, program_.hashed_at_ns))
      throw SampleFailure{samples,
                          fmt::format("'{}' has changed while the campaign ran. {}", file.key, advice)};
  }
  if (!program_.version) return;
  if (const std::string found = ask_version(samples, sandbox, attempt); found != *program_.version) {
    throw SampleFailure{samples,
                        fmt::format("the program has changed, which would alter stored results: `version` "
                                    "prints '{}', not '{}'. {}",
                                    shortened(found, 200), shortened(*program_.version, 200), advice)};
  }
}

std::unique_ptr<Runner> make_command_runner(const Recipe& recipe, NodeStorage& storage) {
  return std::make_unique<CommandRunner>(recipe, storage);
}

}  // namespace troupe
