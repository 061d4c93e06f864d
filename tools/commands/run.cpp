#include "actors/run/run.hpp"

#include "campaign/file/campaign.hpp"
#include "tools/cli/terminal_run.hpp"

namespace troupe {
namespace {

class RunCommand : public Command {
 public:
  Usage usage() override {
    return Usage{"run",
                 "Run a campaign, or the part of it that the run folder lacks",
                 {"troupe run campaign.toml", "troupe run campaign.toml --out runs/first --slots 4",
                  "troupe run campaign.toml --listen --detach"},
                 {{"FILE", &file_, "The campaign file, or - for standard input"},
                  {"--out", &out_, "The run folder (default: runs/ and the file's name)", "DIR"}}}
        .with(run_.options());
  }

  Exit run() override {
    const std::filesystem::path file{file_};
    const RunFolder folder{out_ ? std::filesystem::path{*out_} : "runs" / campaign_name(file).stem()};
    return run_.run(read_file(campaign_source(file), max_campaign_file_bytes), file, folder);
  }

 private:
  std::string file_;
  std::optional<std::string> out_;
  TerminalRun run_;
};

const Registered<RunCommand> run_command;

}  // namespace
}  // namespace troupe
