#pragma once

#include "sim/engine/fleet.hpp"
#include "sim/engine/network.hpp"
#include "sim/engine/replicas.hpp"

namespace troupe {

/// Brings each task the inputs that its VM lacks.
class Transfers {
 public:
  Transfers(const Scenario& scenario, bool lists_holders)
      : file_groups_(*scenario.file_groups),
        replicas_(file_groups_, lists_holders),
        network_(*scenario.cloud) {}

  /// `last_launches` is the number of VMs in the episode before.
  void reset(std::uint32_t last_launches) {
    replicas_.reset(last_launches);
    network_.reset();
    flow_ends_.assign(1, 0);
    moved_bytes_ = 0;
  }

  /// Returns whether the task must wait. If so, `network().end_next_flow` reports it when its inputs are
  /// there.
  ///
  /// If the try `will_succeed`, its outputs are placed now too. Their readers cannot start before it ends,
  /// and tasks start in an order that suits the cache far better than the order in which they end.
  bool fetch_inputs(TaskId task, VmId id, const Vm& vm, Duration now, bool will_succeed) {
    const bool may_share = network_.is_fetching(id);
    const auto flow = static_cast<std::uint32_t>(flow_ends_.size());
    double bytes = file_groups_.private_bytes(task);
    double awaited = 0;
    const auto on_added = [&](const FileGroups::Use& use) {
      bytes += use.read_bytes;
      return use.read_bytes > 0 ? flow : 0;
    };
    const auto on_held = [&](std::uint32_t its_flow) {
      if (may_share) awaited = std::max(awaited, flow_ends_[its_flow]);
    };
    replicas_.add(will_succeed ? file_groups_.uses(task) : file_groups_.reads(task), id, vm, on_added,
                  on_held);
    moved_bytes_ += bytes;

    if (bytes > 0 && !network_.is_instant(vm.type)) {
      flow_ends_.push_back(network_.add_flow(id, vm.type, now, bytes, task, awaited));
      return true;
    }
    if (!may_share || network_.has_passed(id, awaited)) return false;
    network_.add_watch(id, awaited, task);
    return true;
  }

  Network& network() { return network_; }
  const Replicas& replicas() const { return replicas_; }
  double moved_gb() const { return moved_bytes_ / 1e9; }

 private:
  const FileGroups& file_groups_;
  Replicas replicas_;  ///< Each is tagged with the flow that brought it, or 0.
  Network network_;
  std::vector<double> flow_ends_;  ///< By flow, from 1: the reading of its VM's counter.
  double moved_bytes_ = 0;
};

}  // namespace troupe
