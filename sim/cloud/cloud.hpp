#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "sim/cloud/clock.hpp"
#include "sim/cloud/noise.hpp"
#include "sim/settings/value.hpp"

namespace troupe {

class PriceHistory;

using TypeId = std::uint32_t;  ///< A VM type's position in its catalogue.

inline constexpr double unlimited = std::numeric_limits<double>::infinity();
/// The most VMs at one time, and the quota where a catalogue sets none.
inline constexpr std::uint32_t max_fleet_vms = 1'000'000;

struct VmType {
  std::string name;
  std::uint32_t cores = 1;
  double speed = 1;           ///< Of one core. Speed 1 runs a task in its recorded runtime.
  double price_per_hour = 0;  ///< With a price history, its mean.
  double bandwidth_mb_per_s = unlimited;
  std::uint32_t max_vms = max_fleet_vms;
  double interruptions_per_hour = 0;
  std::shared_ptr<const PriceHistory> price_history;

  bool is_spot() const { return interruptions_per_hour > 0 || price_history; }
};

/// A catalogue of VM types, with the provider's terms, noise and failures. docs/model.md explains each
/// setting.
struct Cloud {
  std::vector<VmType> types;
  std::uint32_t max_vms = max_fleet_vms;

  Duration boot_time{};
  Noise boot_noise;
  Duration billing_period{};  ///< 0 bills pro rata.
  Duration billing_minimum{};

  double store_bandwidth_mb_per_s = unlimited;
  double price_per_gb = 0;

  Noise task_noise;
  Noise vm_speed_noise;
  Noise drift_noise;
  double drift_per_hour = 0;
  double straggler_share = 0;
  double straggler_speed = 1;
  double failure_probability = 0;
  std::uint32_t retries = 0;
  Duration spot_notice{};

  /// The setting that names this cloud, in resolved form.
  Value resolved;

  TypeId type_count() const { return static_cast<TypeId>(types.size()); }
  /// Whether moving a file takes time or money.
  bool moves_data() const;
  /// The type of this name, in any letter case. Throws InputError at `place` if there is none.
  TypeId type_named(std::string_view name, const Place& place) const;
};

}  // namespace troupe
