#include <fmt/core.h>

#include "sim/base/embedded.hpp"
#include "sim/base/error.hpp"
#include "sim/base/files.hpp"
#include "sim/base/shell.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/console.hpp"

namespace troupe {

std::span<const EmbeddedFile> starter_campaigns();

namespace {

namespace fs = std::filesystem;

class InitCommand : public Command {
 public:
  Usage usage() override {
    return {"init",
            "Write a commented campaign to start from",
            {"troupe init", "troupe init study/first.toml"},
            {{.name = "FILE",
              .target = &file_,
              .help = "The file to write, or its folder (default: campaign.toml)",
              .bare_value = "campaign.toml"}}};
  }

  Exit run() override {
    fs::path file = file_;
    if (fs::is_directory(file) || !file.has_filename()) file /= "campaign.toml";
    if (fs::exists(fs::symlink_status(file)))
      throw InputError(Place::in(file.native()), "the file exists already; name another");
    if (file.has_parent_path()) fs::create_directories(file.parent_path());
    write_file(file, starter_campaigns().front().bytes);
    say(fmt::format("Wrote {}. To run it: troupe run {}", file.native(), shell_word(file.native())));
    return Exit::done;
  }

 private:
  std::string file_ = "campaign.toml";
};

const Registered<InitCommand> init_command;

}  // namespace
}  // namespace troupe
