#pragma once

#include "actors/learner/round_players.hpp"
#include "actors/worker/chunk_runner.hpp"

namespace troupe {

using AskForHelp = std::function<void(std::shared_ptr<RoundPlayers>)>;

/// Runs a span of a sequential job's rounds, or parts of one. Calls `ask_for_help` once if the rounds are
/// long enough to share.
void run_span(const Assign& order, Control& control, const SlotContext& context,
              const AskForHelp& ask_for_help);

}  // namespace troupe
