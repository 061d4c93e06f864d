#include "actors/run/requests.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/console.hpp"

namespace troupe {
namespace {

class RemoveCommand : public Command {
 public:
  Usage usage() override {
    return {"remove",
            "Let a node of a running campaign finish its samples and go",
            {"troupe remove runs/first lab2", "troupe remove runs/first batch"},
            {{"DIR", &folder_, "The run folder"},
             {"NODE", &node_, "A name in `troupe status`, or a partition's name for all its pilots"}}};
  }

  Exit run() override {
    ask_coordinator(RunFolder{folder_}, Value::Table{{"do", "remove"}, {"node", node_}});
    say(node_ + " leaves as soon as the samples that it has begun are done.");
    return Exit::done;
  }

 private:
  std::string folder_;
  std::string node_;
};

const Registered<RemoveCommand> remove_command;

}  // namespace
}  // namespace troupe
