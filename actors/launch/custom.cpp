// Pilots through the user's own submit, cancel and status commands.

#include <fmt/core.h>

#include <random>

#include "actors/launch/child.hpp"
#include "actors/launch/provider.hpp"
#include "actors/launch/scripts.hpp"
#include "campaign/command/program.hpp"
#include "campaign/command/shell.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

/// A cloud's command may wait for its machine to boot.
constexpr std::chrono::seconds command_patience = 10min;

class CustomProvider : public Provider {
 public:
  CustomProvider(NodeSource source, const RunFolder& folder)
      : source_(std::move(source)), ticket_(folder.ticket()), files_(folder) {}

  Pilot submit() override {
    Pilot pilot{fmt::format("{}-{:08x}", source_.name, std::random_device{}())};
    files_.write_script(stem(pilot), source_, stem(pilot), shell_word(pilot.name));
    const std::string answer = run(source_.submit, pilot);
    const std::string_view printed = trim(answer);
    pilot.id = printed.empty() ? pilot.name : trim(printed.substr(printed.rfind('\n') + 1));
    return pilot;
  }

  std::vector<PilotSighting> survey(const std::vector<Pilot>& asked) override {
    std::vector<PilotSighting> sightings;
    for (const Pilot& pilot : asked) {
      const bool has_begun = std::filesystem::exists(files_.log(stem(pilot)));
      sightings.push_back({pilot, is_gone(pilot) ? PilotSighting::State::ended
                                  : has_begun    ? PilotSighting::State::running
                                                 : PilotSighting::State::queued});
    }
    return sightings;
  }

  void cancel(const std::vector<Pilot>& pilots) override {
    std::string complaints;
    for (const Pilot& pilot : pilots) {
      try {
        run(source_.cancel, pilot);
      } catch (const Error& error) {
        if (!is_gone(pilot))
          complaints += fmt::format("\n  {} ({}) may still run: {}", pilot.name, pilot.id, error.what());
      }
    }
    if (!complaints.empty()) throw Error("the cancel command failed" + complaints);
  }

  std::string last_words(const Pilot& pilot) override { return files_.last_words(stem(pilot)); }

  /// None stays: a VM would cost money long after its node had given up.
  std::vector<Pilot> close(const std::vector<Pilot>& pilots, bool /*may_resume*/) override {
    cancel(pilots);
    return {};
  }

 private:
  /// The random end of its name, since the rest is the user's text.
  static std::string stem(const Pilot& pilot) { return pilot.name.substr(pilot.name.rfind('-') + 1); }

  bool is_gone(const Pilot& pilot) const {
    try {
      if (!source_.status.empty()) run(source_.status, pilot);
      return false;
    } catch (const ToolFailure&) {
      return true;
    }
  }

  std::string run(std::vector<std::string> command, const Pilot& pilot) const {
    const Placeholders values{
        {"name", pilot.name},
        {"id", pilot.id},
        {"script", files_.script(stem(pilot))},
        {"ticket", ticket_},
        {"bundle", files_.bundle()},
        {"cores", std::to_string(source_.cores.value_or(0))},
        {"memory_mb", std::to_string(source_.memory_bytes.value_or(0) >> 20)},
        {"time_s",
         std::to_string(std::chrono::ceil<std::chrono::seconds>(source_.wall_time.value_or(0s)).count())}};
    for (std::string& word : command) word = fill(word, values);
    return run_tool({std::move(command), source_.base}, command_patience);
  }

  NodeSource source_;
  std::filesystem::path ticket_;
  PilotFiles files_;
};

}  // namespace

std::unique_ptr<Provider> make_custom_provider(const NodeSource& source, const RunFolder& folder) {
  return std::make_unique<CustomProvider>(source, folder);
}

}  // namespace troupe
