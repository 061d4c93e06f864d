#include "tools/cli/run_options.hpp"

#include <array>
#include <filesystem>

#include "tools/cli/console.hpp"

namespace troupe {
namespace {

constexpr std::array remembered_texts{
    std::pair{"listen", &RunOptions::listen},
    std::pair{"advertise", &RunOptions::advertise},
    std::pair{"work_dir", &RunOptions::work_dir},
    std::pair{"log_level", &RunOptions::log_level},
};

}  // namespace

void RunOptions::declare(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {
          {"--slots", &slots,
           "Cores to use on this machine; 0 only coordinates (default: all, or 0 with pilot jobs)", "N"},
          {.name = "--listen",
           .target = &listen,
           .help = "Let nodes join, and write DIR/ticket for them (alone: every interface, any port)",
           .placeholder = "[HOST:PORT]",
           .bare_value = ":0"},
          {"--nodes", &nodes, "A file of [[nodes]], in place of the campaign's", "FILE"},
          {"--advertise", &advertise,
           "The address that the ticket names, if nodes reach this machine by another", "HOST[:PORT]"},
          {"--work-dir", &work_dir, "Where programs run and files are cached (default: $TMPDIR)", "DIR"},
          {"--log-level", &log_level, "How much to log (default: info)", "LEVEL", log_levels()},
          {"--redo", &redo, "Set an experiment's results aside and run it again", "EXPERIMENT"},
          {"--retry-failed", &retry_failed, "Try the samples that failed again"},
          {"--detach", &detach, "Go on in the background; `troupe stop DIR` ends it"},
      });
}

Value RunOptions::to_remember() const {
  Value remembered{Value::Table{}};
  if (slots) remembered.set("slots", *slots);
  for (const auto& [key, field] : remembered_texts) {
    if (this->*field) remembered.set(key, *(this->*field));
  }
  if (work_dir) remembered.set("work_dir", std::filesystem::absolute(*work_dir).native());
  return remembered;
}

void RunOptions::recall(const Value& remembered) {
  if (remembered.is_null()) return;
  if (const Value* value = remembered.find("slots"); value && !slots) slots = value->integer();
  for (const auto& [key, field] : remembered_texts) {
    if (const Value* value = remembered.find(key); value && !(this->*field)) this->*field = value->text();
  }
}

}  // namespace troupe
