#pragma once

#include <span>
#include <vector>

#include "policies/learning/learning_rule.hpp"
#include "sim/random/random.hpp"

namespace troupe {

inline constexpr ActionId no_action = max_actions;

/// What an MDP asks its agent.
struct Situation {
  StateId state = 0;
  ActionSet allowed = 0;          ///< Never empty.
  ActionId fallback = no_action;  ///< Wins a tie, as in an unvisited state. Other ties are drawn by lot.
};

/// Chooses actions by a Q-table. While it learns, it does so on a copy of its own, which holds only the rows
/// that it has changed.
class Agent {
 public:
  /// Forgets what it has learned, and acts greedily on `table`, which must not change while it does.
  void follow(const QTable& table);
  /// Explores and learns in the episodes from now until the next `follow`. `rule` must last as long.
  void explore(const LearningRule& rule, double epsilon);
  bool is_learning() const { return rule_ != nullptr; }

  void begin(const Luck& luck);
  /// `reward` is what the previous action earned.
  ActionId choose(const Situation& situation, double reward);
  /// Ends an episode in which it learns.
  void end(double reward);

  /// All that it has learned since `follow`, in order.
  std::span<const QUpdate> updates() const { return updates_; }

 private:
  struct Move {
    StateId state;
    ActionId action;
    float worth;   ///< What the state was thought worth to the move before it.
    float reward;  ///< Filled in by the move after it.
    bool is_fallback;
  };

  /// A state's best action. Most updates leave it in the lead, which spares a search of the row.
  struct Lead {
    ActionSet among = 0;    ///< 0 if it must be searched for again.
    float rival_value = 0;  ///< No other action has more. If it is as high as the best's, there is a tie.
    std::uint8_t action = 0;
    bool is_listed = false;
  };

  const Lead& lead_of(const Situation& situation, const QEntry* row);
  ActionId break_tie(const Situation& situation, const QEntry* row, float value,
                     std::uint32_t decision) const;
  ActionId explore_from(const QEntry* row, ActionSet allowed, std::uint32_t decision) const;
  /// Updates the pending moves by their λ-returns. `future` is the worth of the state after the last.
  void learn_backwards(float future);
  /// What the move would have earned by its state's best action.
  float refunded(float earned, const Move& move, const QEntry& entry) const;
  float toll(std::uint32_t visits) const;

  const QTable* shared_ = nullptr;
  QTable own_;
  std::vector<Lead> leads_;      ///< By state.
  std::vector<StateId> ranked_;  ///< The states that have a lead.
  const LearningRule* rule_ = nullptr;
  double epsilon_ = 0;

  Draws draws_;
  std::uint32_t decisions_ = 0;
  std::vector<Move> moves_;
  std::vector<QUpdate> updates_;
};

}  // namespace troupe
