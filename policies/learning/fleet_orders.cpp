#include "policies/learning/fleet_orders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "policies/scaling/scaling.hpp"

namespace troupe {
namespace {

using Kind = FleetOrder::Kind;

/// With more, the orders would not fit in an ActionSet.
constexpr std::size_t max_types = 5;

/// The types that are the cheapest for their speed, evenly picked, and the one that holds the widest tasks.
std::vector<TypeId> shortlist(const Cloud& cloud, std::vector<TypeId> all) {
  const auto price_of_work = [&](TypeId type) {
    return cloud.types[type].price_per_hour / (cloud.types[type].cores * cloud.types[type].speed);
  };
  std::ranges::stable_sort(all, {}, [&](TypeId type) {
    return std::tuple{-cloud.types[type].speed, price_of_work(type), cloud.types[type].cores};
  });
  std::vector<TypeId> front;
  for (const TypeId type : all) {
    if (front.empty() || price_of_work(type) < price_of_work(front.back())) front.push_back(type);
  }
  std::vector<TypeId> chosen{std::ranges::max(
      all, {}, [&](TypeId type) { return std::pair{cloud.types[type].cores, -price_of_work(type)}; })};
  for (std::size_t pick = 0; pick + 1 < max_types; ++pick)
    chosen.push_back(front[pick * (front.size() - 1) / (max_types - 2)]);
  return chosen;
}

}  // namespace

std::string FleetOrder::name(const Cloud& cloud) const {
  static constexpr std::array verbs{"hold", "shed", "release", "follow", "top up",
                                    "only", "keep", "add",     "prepare"};
  std::string text = verbs[static_cast<std::size_t>(kind)];
  if (kind == Kind::add && share == 0) text += " one";
  if (kind >= Kind::follow) text += " " + cloud.types[type].name;
  return share > 0 ? fmt::format("{} x{}", text, share) : text;
}

std::vector<TypeId> read_fleet_types(Fields& settings, const Cloud& cloud) {
  std::vector<TypeId> types;
  for (const std::string& name : settings.texts("types"))
    types.push_back(cloud.type_named(name, settings.place("types")));
  if (types.size() > max_types)
    settings.refuse("types", fmt::format("'types' takes at most {} names", max_types));
  if (types.empty()) {
    types.resize(cloud.type_count());
    std::iota(types.begin(), types.end(), 0);
    if (types.size() > max_types) types = shortlist(cloud, types);
  }
  std::ranges::sort(types, {}, [&](TypeId type) { return std::pair{cloud.types[type].speed, type}; });
  types.erase(std::unique(types.begin(), types.end()), types.end());
  return types;
}

std::vector<FleetOrder> list_orders(const std::vector<TypeId>& types) {
  std::vector<FleetOrder> orders{{Kind::hold}, {Kind::shed}, {Kind::release}};
  for (const TypeId type : types) {
    for (const Kind kind : {Kind::follow, Kind::top_up, Kind::keep}) orders.push_back({kind, type});
    for (const double share : {0.125, 0.25, 0.5, 0.75}) orders.push_back({Kind::only, type, share});
    for (const double share : {0.0, 0.25}) orders.push_back({Kind::add, type, share});
    for (const double share : {0.25, 0.5, 1.0}) orders.push_back({Kind::prepare, type, share});
  }
  return orders;
}

void FleetController::set_order(const FleetOrder& order, std::int64_t coming_cores, Episode& episode) {
  order_ = order;
  reserve_cores_ = order.kind == Kind::release ? 1 : std::max<std::int64_t>(coming_cores, 1);
  VmFleet& fleet = episode.fleet();
  if (order.kind == Kind::follow || order.kind == Kind::only || order.kind == Kind::keep) {
    for (const TypeId type : types_) {
      if (type != order.type) fleet.scale(type, 0);
    }
  }
  const auto share_of = [&](std::int64_t cores) {
    return std::max(1U, vms_for(order.share * static_cast<double>(cores), catalogue_[order.type]));
  };
  const std::uint32_t held = fleet.target(order.type);
  if (order.kind == Kind::only) fleet.scale(order.type, share_of(episode.demand()));
  if (order.kind == Kind::add) fleet.scale(order.type, held + share_of(episode.demand()));
  if (order.kind == Kind::prepare) fleet.scale(order.type, std::max(held, share_of(coming_cores)));
  divide_reserve(fleet);
}

Wake FleetController::enforce(Episode& episode) const {
  VmFleet& fleet = episode.fleet();
  const bool stops_idle = order_.kind != Kind::hold;
  if (episode.demand() == 0) {  // Between two workflows.
    for (const TypeId type : types_) fleet.scale(type, stops_idle ? 0 : fleet.target(type));
    return {.demand_at_least = 1};
  }
  Wake wake{.demand_at_most = 0, .stop_idle = stops_idle, .when_short = order_.tracks_demand()};
  if (order_.tracks_demand()) {
    if (episode.demand() > fleet.target_cores()) top_up(episode);
    wake.demand_at_least = fleet.target_cores() + 1;
  }
  return fleet.target_cores() > 0 ? wake : Wake::at_next_event();
}

void FleetController::top_up(Episode& episode) const {
  VmFleet& fleet = episode.fleet();
  // The idle cores of a VM that is leaving take no task.
  const std::int64_t idle_cores =
      fleet.idle_cores() > 0 && fleet.best_vm(1) != no_vm ? fleet.idle_cores() : 0;
  const std::int64_t lacking = episode.demand() - episode.busy_cores() - idle_cores - fleet.booting_cores();
  if (lacking <= 0) return;
  fleet.scale(order_.type,
              fleet.count(order_.type) + vms_for(static_cast<double>(lacking), catalogue_[order_.type]));
  divide_reserve(fleet);
}

void FleetController::divide_reserve(VmFleet& fleet) const {
  std::int64_t left = reserve_cores_;
  for (std::size_t index = types_.size(); index-- > 0;) {
    const TypeId type = types_[index];
    fleet.reserve(type, left > 1 ? vms_for(static_cast<double>(left), catalogue_[type]) : left == 1);
    left -= cores(fleet, type);
  }
}

}  // namespace troupe
