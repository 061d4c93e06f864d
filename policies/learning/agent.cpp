#include "policies/learning/agent.hpp"

#include <bit>
#include <cmath>

namespace troupe {
namespace {

/// The turns of a decision's draws.
enum Turn : std::uint8_t { whether_to_explore, tie, first_candidate };

ActionId first_of(ActionSet actions) { return static_cast<ActionId>(std::countr_zero(actions)); }

ActionId any_of(ActionSet actions, Draw draw) {
  for (std::uint32_t skipped = draw.below(std::popcount(actions)); skipped > 0; --skipped)
    actions &= actions - 1;
  return first_of(actions);
}

}  // namespace

void Agent::follow(const QTable& table) {
  if (own_.state_count() != table.state_count()) {
    own_ = {table.state_count(), table.action_count(), 0};
    leads_.assign(table.state_count(), {});
    ranked_.clear();
  }
  for (const StateId state : ranked_) leads_[state] = {};
  ranked_.clear();
  own_.clear();
  updates_.clear();
  shared_ = &table;
  rule_ = nullptr;
}

void Agent::explore(const LearningRule& rule, double epsilon) {
  rule_ = &rule;
  epsilon_ = epsilon;
}

void Agent::begin(const Luck& luck) {
  draws_ = luck.draws(Purpose::policy);
  decisions_ = 0;
  moves_.clear();
}

ActionId Agent::choose(const Situation& situation, double reward) {
  const std::uint32_t decision = decisions_++;
  const QEntry* row = (own_.has(situation.state) ? own_ : *shared_).row(situation.state);
  const Lead& lead = lead_of(situation, row);
  const float best_value = row[lead.action].value;
  ActionId action =
      lead.rival_value < best_value ? lead.action : break_tie(situation, row, best_value, decision);
  if (!rule_) return action;

  if (situation.fallback != no_action && row[situation.fallback].visits == 0) {
    action = situation.fallback;  // The others are measured against it.
  } else if (draws_(decision, whether_to_explore).chance(epsilon_)) {
    action = explore_from(row, situation.allowed, decision);
  }
  const float worth = rule_->method == LearningRule::Method::sarsa ? row[action].value : best_value;
  if (!moves_.empty()) {
    moves_.back().reward = static_cast<float>(reward);
    // One-step learning needs nothing more, so the rest of the episode already profits from it.
    if (rule_->lambda == 0 && worth != unknown_value) learn_backwards(worth);
  }
  moves_.push_back({situation.state, action, worth, 0, action == situation.fallback});
  return action;
}

const Agent::Lead& Agent::lead_of(const Situation& situation, const QEntry* row) {
  Lead& lead = leads_[situation.state];
  if (lead.among == situation.allowed) return lead;
  if (!lead.is_listed) ranked_.push_back(situation.state);
  lead = {situation.allowed, unknown_value, static_cast<std::uint8_t>(first_of(situation.allowed)), true};
  float best_value = unknown_value;
  for (ActionSet left = situation.allowed; left != 0; left &= left - 1) {
    const float value = row[first_of(left)].value;
    lead.rival_value = std::max(lead.rival_value, std::min(value, best_value));
    lead.action = value > best_value ? static_cast<std::uint8_t>(first_of(left)) : lead.action;
    best_value = std::max(best_value, value);
  }
  return lead;
}

ActionId Agent::break_tie(const Situation& situation, const QEntry* row, float value,
                          std::uint32_t decision) const {
  ActionSet tied = 0;
  for (ActionSet left = situation.allowed; left != 0; left &= left - 1)
    tied |= static_cast<ActionSet>(row[first_of(left)].value >= value) << first_of(left);
  if (situation.fallback != no_action && (tied & action_bit(situation.fallback))) return situation.fallback;
  return any_of(tied, draws_(decision, tie));
}

ActionId Agent::explore_from(const QEntry* row, ActionSet allowed, std::uint32_t decision) const {
  // Caution has cost an action about twice its latest toll. Here it gets as much benefit of the doubt.
  const auto promise = [&](ActionId action) { return row[action].value + 4 * toll(row[action].visits); };
  ActionId chosen = any_of(allowed, draws_(decision, first_candidate));
  for (std::uint32_t candidate = 1; candidate < rule_->candidates && row[chosen].visits > 0; ++candidate) {
    const ActionId rival = any_of(allowed, draws_(decision, first_candidate + candidate));
    if (row[rival].visits == 0 || promise(rival) > promise(chosen)) chosen = rival;
  }
  return chosen;
}

void Agent::end(double reward) {
  if (moves_.empty()) return;
  moves_.back().reward = static_cast<float>(reward);
  learn_backwards(0);
}

void Agent::learn_backwards(float future) {
  const auto lambda = static_cast<float>(rule_->lambda);
  const auto discount = static_cast<float>(rule_->discount);
  for (; !moves_.empty(); moves_.pop_back()) {
    const Move& move = moves_.back();
    const float earned = move.reward + discount * future;
    QEntry* row = own_.edit(move.state, *shared_);
    QEntry& entry = row[move.action];
    const float target = move.is_fallback || rule_->caution == 0 ? earned : earned - toll(entry.visits);
    future = move.worth == unknown_value ? earned
                                         : move.worth + lambda * (refunded(earned, move, entry) - move.worth);
    rule_->apply(entry, target);
    Lead& lead = leads_[move.state];
    if (move.action != lead.action) lead.rival_value = std::max(lead.rival_value, entry.value);
    if (lead.rival_value >= row[lead.action].value) lead.among = 0;
    updates_.push_back({move.state, move.action, target});
  }
}

float Agent::refunded(float earned, const Move& move, const QEntry& entry) const {
  if (!rule_->refund || entry.value >= move.worth) return earned;
  if (entry.visits < 3) return move.worth;  // Its cost is not known yet, so the return says nothing.
  return earned + (move.worth - entry.value - (move.is_fallback ? 0 : 2 * toll(entry.visits)));
}

float Agent::toll(std::uint32_t visits) const {
  return static_cast<float>(rule_->caution) / std::sqrt(static_cast<float>(visits) + 1);
}

}  // namespace troupe
