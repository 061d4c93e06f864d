#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "campaign/work/runner.hpp"

namespace troupe {

inline constexpr std::string_view training_runner_name = "training";

/// A round's row: the episodes played so far, the means of its own, and the greedy table's score if it was
/// validated.
inline constexpr std::array<std::string_view, 8> curve_columns{
    "episodes", "objective", "makespan_s",           "cost_usd",
    "l2",       "epsilon",   "validation_objective", "failed_episodes"};

/// One repetition of a training. The recipe's settings are a `train` cell's, with `repetition`.
std::unique_ptr<Sequence> make_training(const Recipe& recipe, NodeStorage& storage);

}  // namespace troupe
