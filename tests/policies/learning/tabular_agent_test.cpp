// The learners against figures worked out by hand.

#include <catch2/catch.hpp>

#include <set>

#include "tests/policies/learning/training_rig.hpp"

namespace troupe::test {
namespace {

using Method = LearningRule::Method;

TEST_CASE("a return mixes rewards and estimates by lambda") {
  // Three states in a row pay 1, 2 and 4. Action 0 is taken, while action 1 would be the better.
  const auto [method, lambda, first, second] = GENERATE(table<Method, double, float, float>({
      {Method::q_learning, 0, 1 + 20.0F / 2, 2 + 40.0F / 2},
      {Method::sarsa, 0, 1 + 10.0F / 2, 2 + 30.0F / 2},
      {Method::q_learning, 0.5, 1 + (20 + 13.0F) / 4, 2 + (40 + 4.0F) / 4},
      {Method::sarsa, 0.5, 1 + (10 + 10.5F) / 4, 2 + (30 + 4.0F) / 4},
      {Method::q_learning, 1, 1 + 4.0F / 2, 2 + 4.0F / 2},
  }));
  QTable table{3, 2, 0};
  table.edit(1)[0] = {10, 0};
  table.edit(1)[1] = {20, 1};
  table.edit(2)[0] = {30, 0};
  table.edit(2)[1] = {40, 1};
  const LearningRule rule{.method = method, .lambda = lambda, .discount = 0.5, .step = 1};
  TabularAgent agent;
  agent.follow(table);
  agent.explore(rule, 0);
  agent.begin(luck_of(0));
  for (const StateId state : {0, 1, 2})
    REQUIRE(agent.choose({state, 3, 0, 1.0 * state}) == 0);  // An untried fallback.
  agent.end(4);
  CHECK(table.row(2)[0].value == 30);

  publish(agent, rule, table);
  CHECK(table.row(0)[0].value == first);
  CHECK(table.row(1)[0].value == second);
  CHECK(table.row(2)[0].value == 4);
}

TEST_CASE("a refund spares earlier moves the known cost of an exploring one") {
  // In state 1, action 0 is thought to be worth 3 less than action 1. This time it earns 6, and action 1
  // earns 9.
  const bool refund = GENERATE(false, true);
  QTable table{2, 2, unknown_value};
  table.edit(1)[0] = {5, 10};
  table.edit(1)[1] = {8, 10};
  const LearningRule rule{.lambda = 1, .refund = refund};
  TabularAgent agent;
  std::set<float> returns;
  for (std::uint64_t episode = 0; episode < 20; ++episode) {
    agent.follow(table);
    agent.explore(rule, 1);
    agent.begin(luck_of(episode));
    agent.choose({0, 1});
    agent.end(agent.choose({1, 3}) == 0 ? 6 : 9);
    returns.insert(agent.updates().back().target);
  }
  CHECK(returns == (refund ? std::set{9.0F} : std::set{6.0F, 9.0F}));
}

TEST_CASE("an agent's choice follows each change of the lead") {
  const LearningRule rule{.step = 0.5};
  QTable table{1, 5, 0};
  QTable expected = table;
  TabularAgent agent;
  agent.follow(table);
  for (std::uint32_t episode = 0; episode < 2000; ++episode) {
    const bool explores = episode % 2 == 0;
    const ActionSet allowed = episode % 7 == 0 ? 0b01101 : 0b11111;
    agent.explore(rule, explores ? 1 : 0);
    agent.begin(luck_of(episode));
    const ActionId action = agent.choose({0, allowed});
    REQUIRE((allowed & action_bit(action)) != 0);
    for (ActionId other = 0; other < 5 && !explores; ++other) {
      if (allowed & action_bit(other)) REQUIRE(expected.row(0)[action].value >= expected.row(0)[other].value);
    }
    const auto reward = static_cast<float>(Draws{1}(episode).below(4));
    agent.end(reward);
    rule.apply(expected.edit(0)[action], reward);
  }
}

TEST_CASE("on the cliff walk Q-learning finds the edge, and SARSA a safer path") {
  // Sutton and Barto's example 6.6: 4 rows of 12, from one bottom corner to the other.
  const auto walk = [](TabularAgent& agent, std::uint64_t number) {
    agent.begin(luck_of(number));
    int row = 0;
    int column = 0;
    int steps = 0;
    double reward = 0;
    for (; (row > 0 || column < 11) && steps < 10'000; ++steps) {
      const ActionId action = agent.choose({static_cast<StateId>(row * 12 + column), 15, no_action, reward});
      row = std::clamp(row + (action == 0) - (action == 1), 0, 3);
      column = std::clamp(column + (action == 2) - (action == 3), 0, 11);
      reward = row == 0 && column > 0 && column < 11 ? -100 : -1;
      if (reward == -100) column = 0;
    }
    if (agent.is_learning()) agent.end(reward);
    return steps;
  };
  const LearningRule rule{.method = GENERATE(Method::q_learning, Method::sarsa), .step = 0.1};
  QTable table{48, 4, 0};
  TabularAgent agent;
  agent.follow(table);
  for (std::uint64_t episode = 0; episode < 2000; ++episode) {
    agent.explore(rule, 0.1);
    walk(agent, episode);
    publish(agent, rule, table);
  }
  const int steps = walk(agent, 0);
  CHECK((rule.method == Method::q_learning ? steps == 13 : steps == 15 || steps == 17));
}

TEST_CASE("the step averages until it reaches its floor, and epsilon keeps to its schedule") {
  const LearningRule averaging{.step = 0.25, .average = true};
  QEntry entry{unknown_value};
  for (const float target : {1.0F, 2.0F, 3.0F, 6.0F}) averaging.apply(entry, target);
  CHECK(entry.value == Approx(3));
  averaging.apply(entry, 7);
  CHECK(entry.value == Approx(4));

  LearningRule rule{.epsilon = 0.4, .final_epsilon = 0.1};
  CHECK(rule.epsilon_at(0.5) == 0.4);
  rule.decay = LearningRule::Decay::linear;
  CHECK(rule.epsilon_at(0.5) == Approx(0.25));
  rule.decay = LearningRule::Decay::exponential;
  CHECK(rule.epsilon_at(0.5) == Approx(0.2));
  CHECK(rule.epsilon_at(1) == Approx(0.1));
}

}  // namespace
}  // namespace troupe::test
