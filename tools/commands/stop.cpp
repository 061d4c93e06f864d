#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "actors/run/launcher.hpp"
#include "campaign/store/reader.hpp"
#include "sim/base/shell.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/console.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

class StopCommand : public Command {
 public:
  Usage usage() override {
    return {"stop",
            "Stop a running campaign cleanly",
            {"troupe stop runs/first"},
            {{"DIR", &folder_, "The run folder"}}};
  }

  Exit run() override {
    const RunFolder folder{folder_};
    if (!folder.holder()) {
      const StoreReader only_a_run_folder{folder};
      say("The campaign is not running.");
      return end_leftovers(folder);
    }
    folder.post_request(Value::Table{{"do", "stop"}});
    const auto give_up_at = std::chrono::steady_clock::now() + 2min;
    while (const auto holder = folder.holder()) {
      if (std::chrono::steady_clock::now() > give_up_at)
        throw Error("the coordinator (" + *holder + ") does not stop");
      std::this_thread::sleep_for(20ms);
    }
    say("Stopped. To go on: troupe resume " + shell_word(folder_));
    return Exit::done;
  }

 private:
  static Exit end_leftovers(const RunFolder& folder) {
    if (std::ranges::none_of(read_roster(folder), &RosterEntry::has_jobs)) return Exit::done;
    say("Seeing to the pilots that its coordinator left.");
    const FolderLock lock{folder};
    const std::vector<std::string> left_running = end_leftover_pilots(folder);
    for (const std::string& pilot : left_running) spdlog::error("{}", pilot);
    return left_running.empty() ? Exit::done : Exit::failed;
  }

  std::string folder_;
};

const Registered<StopCommand> stop_command;

}  // namespace
}  // namespace troupe
