#include <thread>

#include "campaign/command/shell.hpp"
#include "campaign/store/reader.hpp"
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
      return Exit::done;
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
  std::string folder_;
};

const Registered<StopCommand> stop_command;

}  // namespace
}  // namespace troupe
