// Any settings, catalogue, price history and policy file give an InputError, or an episode that is the same
// with and without a trace. An input is the settings, `cloud.toml` and `data.json`, with "%%" between them.
// Sources: sim/base/error.cpp sim/base/text.cpp sim/base/files.cpp sim/base/dates.cpp sim/settings/*.cpp
// Sources: sim/random/*.cpp sim/workflow/*.cpp sim/cloud/*.cpp sim/scenario/*.cpp sim/engine/*.cpp
// Sources: policies/*.cpp policies/scaling/*.cpp policies/scheduling/*.cpp policies/learning/*.cpp
// Libraries: fmt pugixml simdjson tomlplusplus yaml-cpp
#include <cmath>
#include <cstdlib>

#include "policies/simulation.hpp"
#include "sim/base/embedded.hpp"
#include "sim/engine/episode.hpp"
#include "sim/engine/trace.hpp"
#include "sim/scenario/sources.hpp"

namespace troupe {

std::span<const EmbeddedFile> built_in_clouds() { return {}; }  // NOLINT(misc-use-internal-linkage)

namespace {

struct Parts : Sources {
  explicit Parts(std::string_view input) {
    for (std::string* part : {&settings, &cloud, &data}) {
      *part = input.substr(0, input.find("%%"));
      input.remove_prefix(std::min(part->size() + 2, input.size()));
    }
  }
  std::string identify(const std::string& path, const Place& /*place*/) override { return path; }
  std::string read(const std::string& id) override { return id == "cloud.toml" ? cloud : data; }

  std::string settings;
  std::string cloud;
  std::string data;
};

void play(Parts& parts) {
  Value written = parse_toml(parts.settings, "settings");
  // An episode's size is held fixed, so that a slow one is a finding.
  if (written.find_in_any_case("arrivals")) return;
  written.set_in_any_case("workflow", "montage:25");
  Fields settings{written, "the settings"};
  const Simulation simulation{settings, parts};
  settings.finish();
  Episode episode{simulation.scenario, *simulation.autoscaler, *simulation.scheduler};
  const Luck luck{0, Phase::test, 0, 0};
  Trace trace;
  const double objective = episode.run(luck).objective;
  if (!std::isfinite(objective) || episode.run(luck, Detail::all, &trace).objective != objective)
    std::abort();
}

}  // namespace
}  // namespace troupe

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  troupe::Parts parts{{bytes, size}};
  try {
    troupe::play(parts);
  } catch (const troupe::InputError&) {
    return 0;
  } catch (const troupe::EpisodeFailure&) {
    return 0;
  }
  return 0;
}
