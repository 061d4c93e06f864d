#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sim/engine/outcome.hpp"

namespace troupe {

struct Scenario;

/// A column of an episode's row.
struct EpisodeMetric {
  std::string_view name;
  double Outcome::* figure;
};

/// Those that every episode has, and then those of the features that the scenario uses.
std::vector<EpisodeMetric> episode_metrics(const Scenario& scenario);

/// Of all that any episode can have.
std::vector<std::string_view> possible_metric_names();

/// Their names, for `Job::columns`.
using EpisodeColumns = std::shared_ptr<const std::vector<std::string>>;
EpisodeColumns episode_columns(const Scenario& scenario);

}  // namespace troupe
