#pragma once

#include <string>
#include <vector>

#include "sim/engine/episode.hpp"

// The actions of the MDP `fleet`, and how each is carried out until the next decision.

namespace troupe {

class Fields;

struct FleetOrder {
  enum class Kind : std::uint8_t {
    hold,     ///< Stops no VM. Under all others, idle VMs stop, but for a reserve.
    shed,     ///< Rents nothing.
    release,  ///< Rents nothing, and keeps no reserve for the coming level.
    follow,   ///< Drops the other types, and rents whatever the demand lacks, whenever it does.
    top_up,   ///< The same, but the other types stay.
    only,     ///< Drops the other types, and has a share of the present demand.
    keep,     ///< Drops the other types.
    add,      ///< Rents a share of the present demand more, and one VM at least.
    prepare,  ///< Has at least a share of the coming level.
  };

  Kind kind = Kind::hold;
  TypeId type = 0;
  double share = 0;

  bool tracks_demand() const { return kind == Kind::follow || kind == Kind::top_up; }
  std::string name(const Cloud& cloud) const;
};

/// Reads `types`, the VM types that the policy may rent, and returns them with the slowest first.
std::vector<TypeId> read_fleet_types(Fields& settings, const Cloud& cloud);

std::vector<FleetOrder> list_orders(const std::vector<TypeId>& types);

/// Keeps a fleet to the latest order.
class FleetController {
 public:
  FleetController(const Cloud& cloud, std::vector<TypeId> types)
      : catalogue_(cloud.types), types_(std::move(types)) {}

  const std::vector<TypeId>& types() const { return types_; }
  /// Of the VMs that the fleet is to have.
  std::int64_t cores(const VmFleet& fleet, TypeId type) const {
    return std::int64_t{fleet.target(type)} * catalogue_[type].cores;
  }
  const FleetOrder& order() const { return order_; }

  void set_order(const FleetOrder& order, std::int64_t coming_cores, Episode& episode);
  /// Does what the order asks at this instant, and says when it may ask more.
  Wake enforce(Episode& episode) const;

 private:
  void top_up(Episode& episode) const;
  void divide_reserve(VmFleet& fleet) const;

  const std::vector<VmType>& catalogue_;
  const std::vector<TypeId> types_;
  FleetOrder order_;
  std::int64_t reserve_cores_ = 0;  ///< So many of the fastest cores stay when they are idle.
};

}  // namespace troupe
