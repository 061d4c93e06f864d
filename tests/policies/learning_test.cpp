// The learners against figures worked out by hand, and the MDPs on graphs and clouds that try to trip them.

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include <set>

#include "tests/policies/training_rig.hpp"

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
  Agent agent;
  agent.follow(table);
  agent.explore(rule, 0);
  agent.begin(luck_of(0));
  for (const StateId state : {0, 1, 2})
    REQUIRE(agent.choose({state, 3, 0}, state) == 0);  // An untried fallback.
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
  Agent agent;
  std::set<float> returns;
  for (std::uint64_t episode = 0; episode < 20; ++episode) {
    agent.follow(table);
    agent.explore(rule, 1);
    agent.begin(luck_of(episode));
    agent.choose({0, 1}, 0);
    agent.end(agent.choose({1, 3}, 0) == 0 ? 6 : 9);
    returns.insert(agent.updates().back().target);
  }
  CHECK(returns == (refund ? std::set{9.0F} : std::set{6.0F, 9.0F}));
}

TEST_CASE("an agent's choice follows each change of the lead") {
  const LearningRule rule{.step = 0.5};
  QTable table{1, 5, 0};
  QTable expected = table;
  Agent agent;
  agent.follow(table);
  for (std::uint32_t episode = 0; episode < 2000; ++episode) {
    const bool explores = episode % 2 == 0;
    const ActionSet allowed = episode % 7 == 0 ? 0b01101 : 0b11111;
    agent.explore(rule, explores ? 1 : 0);
    agent.begin(luck_of(episode));
    const ActionId action = agent.choose({0, allowed}, 0);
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
  const auto walk = [](Agent& agent, std::uint64_t number) {
    agent.begin(luck_of(number));
    int row = 0;
    int column = 0;
    int steps = 0;
    double reward = 0;
    for (; (row > 0 || column < 11) && steps < 10'000; ++steps) {
      const ActionId action = agent.choose({static_cast<StateId>(row * 12 + column), 15}, reward);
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
  Agent agent;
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

TEST_CASE("the rewards of fleet add up to minus the objective") {
  TrainingRig rig{"cloud = 'tiered'\nlearner = { name = 'sarsa', caution = 0, refund = false }",
                  {{300}, {200, {0}}, {90, {0}}, {50, {1, 2}}}};
  for (std::uint64_t number = 0; number < 50; ++number) {
    const Outcome outcome = rig.play(number, 0.5);
    CHECK(rig.agent().updates().back().target == Approx(-outcome.objective).epsilon(1e-5));
  }
}

TEST_CASE("an untrained fleet follows the demand, and keeps its VMs for a level that is about to start") {
  std::vector<TestTask> tasks(4, {1000});
  tasks.push_back({10, {0, 1, 2, 3}});
  tasks.resize(9, {1000, {4}});
  const Outcome outcome = TrainingRig{"cloud = { name = 'ideal', boot_time = 60 }", tasks}.play(0, 0);
  CHECK(outcome.makespan_s == 60 + 1000 + 10 + 1000);
  CHECK(outcome.vms_launched == 4);
}

TEST_CASE("where fleet has learned nothing, it goes on with its last order") {
  TrainingRig rig{"cloud = { name = 'ideal', boot_time = 60 }", std::vector<TestTask>(64, {10})};
  CHECK(rig.play(0, 0).vms_launched == 64);
  const StateId first_state = rig.agent().updates().back().state;
  const std::vector<std::string>& actions = rig.setup->mdp->layout.actions;
  rig.table.edit(first_state)[std::ranges::find(actions, "only vm x0.125") - actions.begin()] = {0, 1};
  rig.agent().follow(rig.table);
  CHECK(rig.episode->run(luck_of(0)).vms_launched == 8);
}

TEST_CASE("gari has the published states and rewards") {
  // A fork, two joins and the last task, an hour each, on at most one VM at $1 an hour.
  TrainingRig rig{
      "cloud = 'ideal'\nmdp = { name = 'gari', max_vms = 1 }\nlearner = { name = 'sarsa', discount = 0 }",
      {{3600}, {3600, {0}}, {3600, {0}}, {3600, {1, 2}}}};
  rig.play(0, 0);
  std::vector<std::string> moves;
  for (const QUpdate& update : rig.agent().updates())
    moves.push_back(fmt::format("{} {}", rig.describe(update), update.target));
  CHECK(moves == std::vector<std::string>{
                     "forks high, joins none, pipelines none, load no VM, fleet open: launch vm 0",
                     "forks high, joins none, pipelines none, load even, fleet full: schedule -1",
                     "forks none, joins high, pipelines none, load no VM, fleet open: launch vm -1",
                     "forks none, joins high, pipelines none, load over, fleet full: schedule -1",
                     "forks none, joins high, pipelines none, load no VM, fleet open: launch vm -1",
                     "forks none, joins high, pipelines none, load even, fleet full: schedule -1",
                     "forks none, joins none, pipelines none, load no VM, fleet open: launch vm -1",
                     "forks none, joins none, pipelines none, load even, fleet full: schedule -1",
                 });
}

TEST_CASE("reassign smooths its verdicts") {
  TrainingRig rig{
      "cloud = 'ideal'\nmdp = 'reassign'\nautoscaler = { name = 'fixed', vms = 1 }\n"
      "learner = { name = 'sarsa', discount = 0 }",
      {{10}, {10, {0}}, {10, {1}}}};
  rig.play(0, 0);
  std::vector<float> rewards;
  for (const QUpdate& update : rig.agent().updates()) rewards.push_back(update.target);
  CHECK(rewards == std::vector{0.5F, 0.75F, 0.875F});
}

TEST_CASE("whatever is explored, every episode ends") {
  const std::string mdp = GENERATE("mdp = 'fleet'", "mdp = 'gari'", "mdp = 'reassign'", "mdp = 'placement'");
  const std::string trouble =
      GENERATE("", "boot_time = 0", "max_vms = 4", "failure_probability = 0.2, retries = 100",
               "store_bandwidth_mb_per_s = 10");
  const std::string fleet = mdp.find("fleet") != std::string::npos || mdp.find("gari") != std::string::npos
                                ? ""
                                : "autoscaler = { name = 'fixed', vms = { one = 2, two = 1, spot = 1 } }";
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    const Draws draws{seed};
    std::vector<TestTask> tasks;
    for (std::uint32_t task = 0; task < 1 + 4 * seed; ++task) {
      TestTask& made = tasks.emplace_back(TestTask{100.0 * draws(task).below(5)});
      made.cores = seed % 2 == 0 ? 1 : 1 + static_cast<int>(draws(task, 1).below(seed % 4 + 1));
      made.reads_mb["in"] = 50;
      for (std::uint32_t turn = 0; task > 0 && turn < draws(task, 2).below(3); ++turn)
        made.parents.push_back(static_cast<int>(draws(task, 3 + turn).below(task)));
    }
    const std::string cloud = fmt::format(
        "cloud = {{ {}{}noise = 0.2, type = [{{ name = 'one', price_per_hour = 1, max_vms = 3 }}, "
        "{{ name = 'two', cores = 2, speed = 3, price_per_hour = 9 }}, "
        "{{ name = 'spot', cores = 4, speed = 2, price_per_hour = 3, interruptions_per_hour = 4 }}] }}",
        trouble.starts_with("boot") ? "" : "boot_time = 40, boot_cv = 0.3, ",
        trouble.empty() ? "" : trouble + ", ");
    const std::string arrivals = seed % 3 == 0 ? "arrivals = { count = 3, interval = 2000 }" : "";
    CAPTURE(mdp, trouble, seed);
    TrainingRig rig{fmt::format("{}\n{}\n{}\n{}", mdp, fleet, cloud, arrivals), tasks};
    REQUIRE_NOTHROW([&] {
      for (std::uint64_t number = 0; number < 150; ++number) rig.play(number, 1);
    }());
  }
}

TEST_CASE("a table survives both stored forms exactly") {
  TrainingRig rig{"cloud = 'tiered'", {{300}, {200, {0}}, {90, {0}}, {50, {1, 2}}}};
  for (std::uint64_t number = 0; number < 300; ++number) rig.play(number, 0.5);
  publish(rig.agent(), rig.setup->rule, rig.table);
  const std::string checkpoint = TrainingState{rig.setup->mdp->layout, rig.table}.save();
  CHECK(TrainingState::restore(checkpoint).save() == checkpoint);

  const std::string json = to_json(policy_json(read_policy(checkpoint, "checkpoint")), JsonStyle::pretty);
  TrainedPolicy policy = read_policy(json, "policy.json");
  CHECK(policy.table.visited().size() > 10);
  CHECK(TrainingState{policy.layout, policy.table}.save() == checkpoint);

  for (std::size_t size = 0; size < checkpoint.size(); size += 97)
    CHECK_THROWS_AS(read_policy(checkpoint.substr(0, size), "cut"), InputError);
}

}  // namespace
}  // namespace troupe::test
