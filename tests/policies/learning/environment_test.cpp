// Stepping an MDP from outside against the closed loop.

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "tests/policies/learning/training_rig.hpp"

namespace troupe::test {
namespace {

/// Takes random actions, and writes down all that it is shown. Numbers are printed exactly.
struct RandomAgent : Agent {
  explicit RandomAgent(const Mdp& played) : mdp(played), features(mdp.feature_names.size()) {}

  void begin(const Luck& luck) override {
    draws = luck.draws(Purpose::policy);
    log.clear();
  }
  ActionId choose(const Decision& decision) override {
    std::ranges::fill(features, NAN);
    mdp.observe(features);
    const bool is_sound =
        std::ranges::all_of(features, [](float value) { return std::isfinite(value); }) &&
        decision.state < mdp.layout.state_count() &&
        (decision.fallback == no_action || (decision.allowed & action_bit(decision.fallback)) != 0);
    if (!is_sound) FAIL("a feature is missing, or the state or the fallback is out of range");
    log.push_back(fmt::format("{} {} {} {} {}", decision.state, decision.allowed, decision.fallback,
                              decision.reward, fmt::join(features, " ")));
    ActionSet left = decision.allowed;
    for (auto skipped = draws(static_cast<std::uint32_t>(log.size())).below(std::popcount(left)); skipped > 0;
         --skipped)
      left &= left - 1;
    return std::countr_zero(left);
  }
  void end(double reward) override { log.push_back(fmt::format("{}", reward)); }

  /// The log, and then the result and the trace.
  std::vector<std::string> account(const Environment::Result& result, const Trace& trace) {
    const auto figures = std::bit_cast<std::array<double, sizeof(Outcome) / sizeof(double)>>(result.outcome);
    log.push_back(fmt::format("{} {} {}", fmt::join(figures, " "), result.failure, trace.end.count()));
    for (const TaskAttempt& it : trace.attempts)
      log.push_back(fmt::format("{} {} {} {}", it.task, it.vm_number, it.start.count(), it.end.count()));
    for (const Trace::Decision& it : trace.decisions)
      log.push_back(fmt::format("{} {} {}", it.time.count(), fmt::join(it.targets, " "), it.note));
    return log;
  }

  const Mdp& mdp;
  std::vector<float> features;
  Draws draws;
  std::vector<std::string> log;
};

struct Game {
  explicit Game(const std::string& toml) : settings(parse_toml(toml, "test.toml"), "the test") {
    settings.finish();
  }

  /// Takes one step, unless the episode is over, and returns whether it did.
  bool step() {
    if (environment.is_over()) return false;
    environment.step(agent.choose(environment.decision()));
    if (environment.is_over() && environment.result().reward) agent.end(*environment.result().reward);
    return true;
  }

  MemorySources sources;
  Fields settings;
  MdpSimulation simulation{settings, sources};
  Environment environment{simulation};
  RandomAgent agent{*simulation.mdp};
  Trace trace;
};

/// Returns how many episodes failed.
int compare_with_closed_loop(const std::string& toml, bool is_traced) {
  INFO(toml);
  Game closed{toml};
  std::array<Game, 3> games{Game{toml}, Game{toml}, Game{toml}};
  int failures = 0;
  for (std::uint64_t first = 0; first < 2 * games.size(); first += games.size()) {
    for (std::uint64_t number = first; Game& game : games) {
      game.environment.reset(luck_of(99));  // An episode that is dropped must leave nothing behind.
      for (int step = 0; step < 3; ++step) game.step();
      game.agent.begin(luck_of(number));
      game.environment.reset(luck_of(number++), Detail::all, is_traced ? &game.trace : nullptr);
    }
    while (std::ranges::count_if(games, &Game::step) > 0) {
    }
    for (std::uint64_t number = first; Game& game : games) {
      const auto& result = closed.environment.play(closed.agent, luck_of(number++), Detail::all,
                                                   is_traced ? &closed.trace : nullptr);
      REQUIRE(!closed.agent.log.empty());
      REQUIRE(game.agent.account(game.environment.result(), game.trace) ==
              closed.agent.account(result, closed.trace));
      failures += !result.failure.empty();
    }
  }
  return failures;
}

/// Settings for an MDP, on two VM types. `cloud` and `fast` add to their tables.
std::string settings_for(const MdpKind& kind, const std::string& cloud, const std::string& fast = "") {
  return fmt::format(
      "mdp = '{}'\nworkflow = 'montage:25'\nruntime_scale = 10\n{}\n"
      "cloud = {{ {} type = [{{ name = 'slow', cores = 2, price_per_hour = 1 }}, "
      "{{ {} name = 'fast', speed = 3, price_per_hour = 4 }}] }}\n",
      kind.name,
      kind.role == "scheduler" ? "autoscaler = { name = 'fixed', vms = { slow = 2, fast = 2 } }" : "", cloud,
      fast);
}

TEST_CASE("interleaved episodes that are stepped from outside equal the closed loop") {
  const bool is_traced = GENERATE(false, true);
  for (const MdpKind& kind : mdp_kinds()) {
    const std::string noisy = settings_for(kind, "boot_time = 40, noise = 0.2,");
    std::vector<std::string> cases{
        settings_for(kind, ""), noisy, noisy + "arrivals = { count = 3, interval = 300 }",
        settings_for(kind, "max_vms = 4, boot_time = 9, boot_cv = 0.3, store_bandwidth_mb_per_s = 1,"),
        settings_for(kind, "failure_probability = 0.2, retries = 50, spot_notice = 5,",
                     "interruptions_per_hour = 20,")};
    if (kind.role == "autoscaler") {
      for (const char* scheduler : {"fcfs", "rank", "data-aware"})
        cases.push_back(noisy + fmt::format("scheduler = '{}'", scheduler));
    }
    for (const std::string& toml : cases) CHECK(compare_with_closed_loop(toml, is_traced) == 0);
  }
}

TEST_CASE("a stepped episode fails as it does in the closed loop") {
  for (const MdpKind& kind : mdp_kinds()) {
    const std::string unlucky = settings_for(kind, "failure_probability = 0.3, retries = 0,");
    CHECK(compare_with_closed_loop(unlucky, true) > 0);
    Game game{unlucky};
    CHECK(!game.environment.play(game.agent, luck_of(0)).reward);

    // A task that has lost a VM might have ended elsewhere, so the agent is charged for it.
    const std::string spot = settings_for(kind, "failure_probability = 0.3, retries = 1, spot_notice = 0,",
                                          "interruptions_per_hour = 200,");
    CHECK(compare_with_closed_loop(spot, false) > 0);
  }
}

TEST_CASE("the table learns the same from outside as inside the loop") {
  const std::string mdp =
      GENERATE("mdp = 'fleet'", "mdp = 'gari'",
               "mdp = 'reassign'\nautoscaler = { name = 'fixed', vms = { small = 2, large = 1 } }",
               "mdp = 'placement'\nautoscaler = { name = 'fixed', vms = { small = 2, large = 1 } }");
  TrainingRig inside{"cloud = 'tiered'\n" + mdp, fork(100, 12, 50)};
  TrainingRig outside{"cloud = 'tiered'\n" + mdp, fork(100, 12, 50)};
  Environment& environment = *outside.environment;
  outside.agent.explore(outside.setup->rule, 0.3);
  for (std::uint64_t number = 0; number < 20; ++number) {
    inside.play(number, 0.3);
    outside.agent.begin(luck_of(number));
    environment.reset(luck_of(number));
    while (!environment.is_over()) environment.step(outside.agent.choose(environment.decision()));
    outside.agent.end(environment.result().reward.value_or(NAN));
  }
  CHECK(inside.agent.updates().size() >= 20);
  CHECK(std::ranges::equal(std::as_bytes(inside.agent.updates()), std::as_bytes(outside.agent.updates())));
}

TEST_CASE("each MDP names the features of a decision") {
  using Features = std::map<std::string, float>;
  const auto first_features = [](const std::string& toml) {
    const TrainingRig rig{"cloud = 'ideal'\nruntime_scale = 2\n" + toml, {{10}, {5}, {30, {0, 1}}}};
    const Mdp& mdp = *rig.setup->mdp;
    rig.environment->reset(luck_of(0));
    std::vector<float> values(mdp.feature_names.size());
    mdp.observe(values);
    Features named;
    for (std::size_t index = 0; index < values.size(); ++index)
      named[mdp.feature_names[index]] = values[index];
    return named;
  };
  const std::string fleet = "\nautoscaler = { name = 'fixed', vms = 3 }";
  // Releasing two tasks of three passes two of the twelve stages.
  CHECK(first_features("mdp = 'fleet'") == Features{{"stage", 3},
                                                    {"demand", 2},
                                                    {"coming_cores", 0},
                                                    {"booting_cores", 0},
                                                    {"is_boot", 0},
                                                    {"is_surge", 0},
                                                    {"cores vm", 0}});
  CHECK(first_features("mdp = 'gari'") ==
        Features{{"forks", 0}, {"joins", 2}, {"pipelines", 0}, {"tasks", 2}, {"demand", 2}, {"cores", 0}});
  CHECK(first_features("mdp = 'reassign'" + fleet) ==
        Features{{"runtime_s", 20}, {"waited_s", 0}, {"cores", 1}, {"ready_tasks", 2}, {"idle_cores", 3}});
  CHECK(first_features("mdp = 'placement'" + fleet) ==
        Features{{"runtime_s", 20}, {"rank_s", 80}, {"cores", 1}, {"ready_tasks", 2}, {"idle_cores", 3}});
}

TEST_CASE("a step that is not allowed is refused, and changes nothing") {
  TrainingRig rig{"cloud = 'ideal'", {{3600}}};
  Environment& environment = *rig.environment;
  CHECK_THROWS_WITH(environment.step(0), Catch::Contains("call 'reset' first"));
  environment.reset(luck_of(0));
  CHECK_THROWS_WITH(environment.step(0), "action 0 is not allowed at this decision");  // `hold`, with no VM.
  CHECK_THROWS_WITH(environment.step(no_action), Catch::Contains("not allowed"));
  while (!environment.is_over()) environment.step(environment.decision().fallback);
  CHECK(environment.result().outcome.cost_usd == 1);
  CHECK_THROWS_WITH(environment.step(3), Catch::Contains("call 'reset' first"));
}

}  // namespace
}  // namespace troupe::test
