#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "policies/learning/fleet_orders.hpp"
#include "policies/learning/mdp.hpp"
#include "policies/learning/stages.hpp"

// Troupe's own autoscaling problem. It decides a dozen times or so in an episode, whatever the workflow's
// size, and each action is an order that stands until the next. docs/learning.md lists them.

namespace troupe {
namespace {

using Kind = FleetOrder::Kind;

enum class Cause : std::uint8_t { stage, boot, surge, count };
constexpr StateId demand_classes = 7;
constexpr StateId supply_classes = 4;

StateId demand_class(std::int64_t demand) {
  const auto bits = static_cast<StateId>(std::bit_width(static_cast<std::uint64_t>(demand) | 1));
  return std::min((bits - 1) / 2, demand_classes - 1);
}

StateId supply_class(std::int64_t cores, std::int64_t demand) {
  return (3 * cores >= demand) + (3 * cores >= 2 * demand) + (cores > demand + 1);
}

class FleetMdp final : public ScalingMdp {
 public:
  FleetMdp(Fields& settings, const Scenario& scenario)
      : scenario_(scenario),
        stages_(static_cast<std::uint32_t>(settings.integer("stages", 12, {1, 50}))),
        keeper_(*scenario.cloud, read_fleet_types(settings, *scenario.cloud)),
        orders_(list_orders(keeper_.types())),
        pools_(keeper_.types().size()) {
    name_states();
    for (ActionId action = 0; action < orders_.size(); ++action) offer(action);
    if (renting_ == 0)
      settings.refuse("types", scenario.widest_task_text() + ", more than any of these types has");
    first_action_ = std::ranges::min(pools_, {}, &Pool::rough_objective).follow;
  }

  void begin(const Episode& episode) override {
    if (!tracker_.is_made()) tracker_ = {scenario_, stages_};
    agent.begin(episode.luck());
    tracker_.reset();
    is_first_ = true;
    habit_ = no_action;
    spent_ = 0;
  }

  Wake decide(Episode& episode) override {
    VmFleet& fleet = episode.fleet();
    if (fleet.idle_cores() > 0 && !fleet.settled()) fleet.settle();  // Surplus VMs must not count as supply.
    if (tracker_.advance(episode) || is_first_) {
      choose(episode, Cause::stage);
    } else if (episode.now() >= first_boot_) {
      choose(episode, Cause::boot);
    } else if (episode.demand() >= surge_ || is_stranded(episode)) {
      choose(episode, Cause::surge);
    }
    surge_ = std::min(surge_, 2 * episode.demand() + 2);
    Wake wake = keeper_.keep(episode);
    wake.at = first_boot_;
    wake.demand_at_least = std::min(wake.demand_at_least, surge_);
    wake.finished_at_least = std::ssize(episode.finished()) + tracker_.stride(episode.demand());
    return wake;
  }

  double last_reward(const Episode& /*episode*/, const Outcome& outcome) override {
    return spent_ - outcome.objective;
  }

 private:
  /// What belongs to one of the keeper's types.
  struct Pool {
    ActionId follow = 0;
    ActionId top_up = 0;
    ActionSet keep = 0;
    double rough_objective = unlimited;  ///< With unlimited VMs of this type alone.
  };

  Pool& pool_of(TypeId type) {
    return pools_[std::ranges::find(keeper_.types(), type) - keeper_.types().begin()];
  }

  void name_states() {
    StateFeature stage{"stage"};
    for (std::uint32_t number = 1; number <= stages_; ++number)
      stage.values.push_back(std::to_string(number));
    StateFeature main_type{"fleet", {"(empty)"}};
    for (const TypeId type : keeper_.types()) main_type.values.push_back(scenario_.cloud->types[type].name);
    layout.features = {std::move(stage),
                       {"demand", {"0-3", "4-15", "16-63", "64-255", "256-1023", "1024-4095", "4096+"}},
                       std::move(main_type),
                       {"supply", {"scarce", "short", "enough", "spare"}},
                       {"cause", {"stage", "boot", "surge"}}};
  }

  void offer(ActionId action) {
    const FleetOrder& order = orders_[action];
    layout.actions.push_back(order.name(*scenario_.cloud));
    if (order.kind < Kind::follow) {
      idling_ |= action_bit(action);
      return;
    }
    if (!scenario_.holds_every_task(order.type)) return;
    Pool& pool = pool_of(order.type);
    (order.kind == Kind::keep      ? pool.keep
     : order.kind == Kind::prepare ? preparing_
                                   : renting_) |= action_bit(action);
    if (order.kind == Kind::top_up) pool.top_up = action;
    if (order.kind != Kind::follow) return;
    const VmType& type = scenario_.cloud->types[order.type];
    const double seconds_per_us = scenario_.slowness(order.type) / 1e6;
    const double core_hours = scenario_.graph->total_work_us * seconds_per_us / 3600;
    pool.follow = action;
    pool.rough_objective = scenario_.objective(scenario_.graph->critical_path_us * seconds_per_us,
                                               core_hours * type.price_per_hour / type.cores);
  }

  bool is_stranded(const Episode& episode) const {
    return episode.ready_tasks() > 0 && !keeper_.order().tracks_demand() &&
           episode.fleet().target_cores() == 0;
  }

  void choose(Episode& episode, Cause cause) {
    surge_ = 2 * episode.demand() + 2;
    const Duration boot_time = scenario_.cloud->boot_time;
    first_boot_ = is_first_ && boot_time > Duration{} ? boot_time : never;
    is_first_ = false;

    const Situation situation = observe(episode, cause);
    const double spent =
        agent.is_learning() ? scenario_.objective(to_seconds(episode.now()), episode.cost_usd()) : 0;
    const ActionId action = agent.choose(situation, spent_ - spent);
    spent_ = spent;
    follow_up(action);
    keeper_.give(orders_[action], tracker_.coming_cores(), episode);
    if (episode.is_traced()) episode.note(describe(situation.state, action));
  }

  /// A new action is judged by what follows it, so the next state's fallback must not undo it.
  void follow_up(ActionId action) {
    const FleetOrder& order = orders_[action];
    if (order.tracks_demand() || order.kind == Kind::only) {
      habit_ = action;
    } else if (order.kind == Kind::keep) {
      habit_ = no_action;
    } else if (order.kind >= Kind::add && habit_ != no_action && orders_[habit_].kind == Kind::follow) {
      habit_ = pool_of(orders_[habit_].type).top_up;
    }
  }

  /// Without a habit, the fallback follows the demand with the type that does most of the fleet's work.
  Situation observe(const Episode& episode, Cause cause) const {
    const std::int64_t all_cores = episode.fleet().target_cores();
    Situation situation{.allowed = renting_, .fallback = first_action_};
    if (all_cores > 0) situation.allowed |= idling_;
    if (tracker_.coming_cores() > 0) situation.allowed |= preparing_;
    StateId main_type = 0;
    double most_power = 0;
    for (StateId index = 0; index < pools_.size(); ++index) {
      const TypeId type = keeper_.types()[index];
      const std::int64_t cores = keeper_.cores(episode.fleet(), type);
      if (cores > 0 && cores < all_cores) situation.allowed |= pools_[index].keep;
      const double power = static_cast<double>(cores) * scenario_.cloud->types[type].speed;
      if (power <= most_power) continue;
      most_power = power;
      main_type = index + 1;
      situation.fallback = pools_[index].follow;
    }
    if (habit_ != no_action) situation.fallback = habit_;
    StateId state = tracker_.stage() * demand_classes + demand_class(episode.demand());
    state = state * static_cast<StateId>(pools_.size() + 1) + main_type;
    state = state * supply_classes + supply_class(all_cores, episode.demand());
    situation.state = state * static_cast<StateId>(Cause::count) + static_cast<StateId>(cause);
    return situation;
  }

  const Scenario& scenario_;
  const std::uint32_t stages_;
  FleetKeeper keeper_;
  const std::vector<FleetOrder> orders_;  ///< By action.
  std::vector<Pool> pools_;
  ActionSet renting_ = 0;    ///< Always allowed.
  ActionSet idling_ = 0;     ///< Not with an empty fleet.
  ActionSet preparing_ = 0;  ///< Only when a wider level is coming.
  ActionId first_action_ = 0;

  StageTracker tracker_;  ///< Made in the first episode, as checking a campaign does not need it.
  bool is_first_ = true;
  ActionId habit_ = no_action;  ///< The order to go on with, where nothing has been learned.
  std::int64_t surge_ = 0;      ///< About twice the lowest demand since the last decision.
  Duration first_boot_ = never;
  double spent_ = 0;  ///< The objective's growth until the last decision.
};

std::unique_ptr<ScalingMdp> make_fleet_mdp(Fields& settings, const PolicyContext& context) {
  return std::make_unique<FleetMdp>(settings, context.scenario);
}

}  // namespace

extern constexpr MdpKind fleet_mdp{.name = "fleet",
                                   .decides_per_task = false,
                                   .defaults = {.rule = {.lambda = 1,
                                                         .step = 0.01,
                                                         .average = true,
                                                         .epsilon = 0.4,
                                                         .decay = LearningRule::Decay::exponential,
                                                         .final_epsilon = 0.02,
                                                         .candidates = 3,
                                                         .caution = 0.01,
                                                         .refund = true},
                                                .streams = 16,
                                                .batch = 16,
                                                .validates = true},
                                   .make_autoscaler = make_fleet_mdp};

}  // namespace troupe
