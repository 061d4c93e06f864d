#include "campaign/workloads/simulate/episode_runner.hpp"

#include "campaign/workloads/simulate/agent_runner.hpp"
#include "campaign/workloads/simulate/episode_job.hpp"
#include "sim/engine/episode.hpp"

namespace troupe {
namespace {

class EpisodeRunner : public Runner {
 public:
  EpisodeRunner(const Recipe& recipe, Sources& sources)
      : recipe_(recipe, sources),
        episode_(recipe_.simulation.scenario, *recipe_.simulation.autoscaler, *recipe_.simulation.scheduler),
        rows_(recipe_.simulation.scenario) {}

  void run(Range samples, Output& output, Attempt& /*attempt*/) override {
    std::uint64_t sample = samples.first;
    try {
      for (; sample < samples.end; ++sample) rows_.add(episode_.run(recipe_.luck(sample)), output);
    } catch (const EpisodeFailure& failure) {
      throw SampleFailure{{sample, sample + 1}, failure.what()};
    }
  }

 private:
  EpisodeRecipe recipe_;
  Episode episode_;
  EpisodeRows rows_;
};

}  // namespace

std::unique_ptr<Runner> make_episode_runner(const Recipe& recipe, NodeStorage& storage) {
  NodeSources sources{recipe, storage};
  if (const auto agent = AgentRecipe::of(recipe)) return make_agent_runner(*agent, sources, storage);
  return std::make_unique<EpisodeRunner>(recipe, sources);
}

}  // namespace troupe
