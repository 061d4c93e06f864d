#include "campaign/workloads/simulate/episode_job.hpp"

#include "campaign/workloads/simulate/episode_runner.hpp"

namespace troupe {
namespace {

/// A sample's cost follows the graph, the cloud and the kinds of policy far more than any parameter.
Digest cost_key(const Value& settings) {
  Value::List parts;
  for (const std::string_view key : {"workflow", "arrivals", "cloud", "autoscaler", "scheduler"}) {
    const Value* value = settings.find(key);
    if (!value) continue;
    const Value* name = key != "cloud" && value->is<Value::Table>() ? value->find("name") : nullptr;
    parts.push_back(name ? *name : *value);
  }
  return Digest::of(to_json(parts));
}

}  // namespace

std::uint64_t read_samples(Fields& settings, std::string_view key, std::optional<std::int64_t> fallback) {
  const std::uint64_t samples = settings.integer(key, fallback, {1, max_samples});
  settings.omit({key});
  return samples;
}

Job make_episode_job(const Cell& cell, Value settings, Phase phase, std::uint64_t samples,
                     EpisodeColumns columns, const CampaignSources& sources) {
  if (phase == Phase::validate) settings.set("validating", true);
  Recipe recipe{std::string{episode_runner_name}, to_json(settings, JsonStyle::canonical)};
  recipe.inputs = sources.files_in(recipe.settings);
  Job job;
  job.id = Digest::of_parts({cell.id.hex(), recipe.settings});
  job.role = phase == Phase::validate ? Role::helper : Role::result;
  job.columns = std::move(columns);
  job.recipe = std::make_shared<const Recipe>(std::move(recipe));
  job.samples = samples;
  job.cost_key = cost_key(settings);
  return job;
}

EpisodeLuck::EpisodeLuck(Fields& settings)
    : seed(settings.integer("seed", std::nullopt)),
      phase(settings.flag("validating", false) ? Phase::validate : Phase::test) {}

EpisodeRecipe::EpisodeRecipe(const Recipe& recipe, Sources& sources)
    : settings(parse_json(recipe.settings, "the job's settings"), "the job"),
      simulation(settings, sources),
      lucks(settings) {}

}  // namespace troupe
