#include "tools/cli/terminal_run.hpp"

namespace troupe {
namespace {

class ResumeCommand : public Command {
 public:
  Usage usage() override {
    return Usage{"resume",
                 "Go on from a run folder, with its last options unless new ones are given",
                 {"troupe resume runs/first", "troupe resume runs/first --slots 16 --retry-failed"},
                 {{"DIR", &folder_, "The run folder"}}}
        .with(run_.options());
  }

  Exit run() override { return run_.resume(RunFolder{folder_}); }

 private:
  std::string folder_;
  TerminalRun run_;
};

const Registered<ResumeCommand> resume_command;

}  // namespace
}  // namespace troupe
