#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "campaign/workloads/command/process_run.hpp"
#include "campaign/workloads/command/program.hpp"
#include "campaign/workloads/command/setup.hpp"
#include "campaign/workloads/command/versions.hpp"

namespace troupe {

/// A place to run programs, one at a time.
struct Sandbox {
  Sandbox(const std::filesystem::path& folder, NodeStorage& storage) : scratch(folder, storage) {}

  Scratch scratch;
  ProcessSupervisor supervisor;
};

/// Runs a user's program once for each sample, or once for a whole chunk.
class CommandRunner final : public Runner {
 public:
  CommandRunner(const Recipe& recipe, NodeStorage& storage);

  void run(Range samples, Output& output, Attempt& attempt) override;

  /// Lays out the files of one process and runs it to its end. Gives the cause if it fails.
  std::optional<ProcessFailure> run_process(Range samples, Sandbox& sandbox, OutputSink& sink,
                                            Attempt& attempt);

 private:
  struct Template {
    FileRef file;
    std::string text;
  };

  void run_and_collect(Range samples, Sandbox& sandbox, Output& output, Attempt& attempt);
  std::shared_ptr<const Surroundings> run_setup(Range samples, Attempt& attempt);
  void set_environment(const Placeholders& placeholders, const Scratch& scratch, Range samples,
                       Attempt& attempt);
  Launch launch_of(std::span<const std::string> arguments, const Scratch& scratch) const;
  std::string ask_version(Range samples, Sandbox& sandbox, Attempt& attempt);
  void refuse_other_version(Range samples, Sandbox& sandbox, Attempt& attempt);

  Program program_;
  std::uint32_t cores_;
  NodeStorage& storage_;
  std::vector<FileRef> inputs_;
  std::vector<FileRef> setup_inputs_;
  std::vector<Template> templates_;
  std::uint64_t first_output_time_ = 0;   ///< A `time_order` after that of every input.
  std::vector<EditWatch*> edit_watches_;  ///< One for each of the program's files in place.
  Digest setup_key_;
  NodeSetup* setup_ = nullptr;
  std::shared_ptr<const Surroundings> surroundings_;
  /// The node's variables, then those of the last process.
  std::vector<std::string> environment_;
};

std::unique_ptr<Runner> make_command_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
