#include "campaign/workloads/simulate/episode_runner.hpp"

#include "campaign/workloads/simulate/episode_job.hpp"
#include "sim/engine/episode.hpp"

namespace troupe {
namespace {

class EpisodeRunner : public Runner {
 public:
  EpisodeRunner(const Recipe& recipe, Sources& sources)
      : recipe_(recipe, sources),
        episode_(recipe_.simulation.scenario, *recipe_.simulation.autoscaler, *recipe_.simulation.scheduler),
        metrics_(episode_metrics(recipe_.simulation.scenario)),
        row_(metrics_.size()) {}

  void run(Range samples, Output& output, Attempt& /*attempt*/) override {
    std::uint64_t sample = samples.first;
    try {
      for (; sample < samples.end; ++sample) {
        const Outcome outcome = episode_.run(recipe_.luck(sample));
        for (std::size_t column = 0; column < row_.size(); ++column)
          row_[column] = outcome.*metrics_[column].figure;
        output.add_row(row_);
      }
    } catch (const EpisodeFailure& failure) {
      throw SampleFailure{{sample, sample + 1}, failure.what()};
    }
  }

 private:
  EpisodeRecipe recipe_;
  Episode episode_;
  std::vector<EpisodeMetric> metrics_;
  std::vector<double> row_;
};

}  // namespace

std::unique_ptr<Runner> make_episode_runner(const Recipe& recipe, NodeStorage& storage) {
  NodeSources sources{recipe, storage};
  return std::make_unique<EpisodeRunner>(recipe, sources);
}

}  // namespace troupe
