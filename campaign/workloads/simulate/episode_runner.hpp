#pragma once

#include <memory>

#include "campaign/work/runner.hpp"

namespace troupe {

inline constexpr std::string_view episode_runner_name = "episodes";

/// For the recipes of `make_episode_job`: each sample is one episode.
std::unique_ptr<Runner> make_episode_runner(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
