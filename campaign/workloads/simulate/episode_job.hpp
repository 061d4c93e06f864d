#pragma once

#include <cstdint>

#include "campaign/workloads/simulate/metrics.hpp"
#include "campaign/workloads/simulate/sources.hpp"
#include "policies/simulation.hpp"
#include "sim/random/random.hpp"

namespace troupe {

/// Reads a number of samples, and keeps it out of the resolved form.
std::uint64_t read_samples(Fields& settings, std::string_view key, std::optional<std::int64_t> fallback);

/// A job that plays episodes under `settings`: a resolved form with `seed`, a scenario, `autoscaler` and
/// `scheduler`. Other keys are ignored. Its id hashes the cell's id and the settings. A job of the validation
/// phase is a helper. The caller sets `cell`, and `order` and `labels` if it needs them.
Job make_episode_job(const Cell& cell, Value settings, Phase phase, std::uint64_t samples,
                     EpisodeColumns columns, const CampaignSources& sources);

/// What such a job's recipe says.
struct EpisodeRecipe {
  EpisodeRecipe(const Recipe& recipe, Sources& sources);

  Luck luck(std::uint64_t sample) const { return {seed, phase, 0, sample}; }

  Fields settings;
  const Simulation simulation;
  const std::uint64_t seed;
  const Phase phase;
};

}  // namespace troupe
