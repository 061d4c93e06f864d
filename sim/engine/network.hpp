#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "sim/cloud/cloud.hpp"
#include "sim/engine/tournament.hpp"
#include "sim/engine/vm_lists.hpp"
#include "sim/workflow/workflow.hpp"

namespace troupe {

/// Flows from one shared store to VMs, with max-min fair shares of the store's and each VM's bandwidth.
///
/// All flows into a VM run at one rate, so the VM has one odometer: the bytes that each of them would have
/// received. A flow ends when it shows a certain reading. VMs of one type with equally many flows also share
/// a rate, and form a lane. An event therefore costs time for each lane in use, and not for each flow.
class Network {
 public:
  static constexpr TaskId no_task = ~TaskId{};

  explicit Network(const Cloud& cloud);
  void reset();

  /// Whether flows into this type take no time, and so must not be added.
  bool is_instant(TypeId type) const { return first_lanes_[type] == nullptr; }
  bool is_fetching(VmId vm) const {
    return vm == lone_.vm || (busy_ && vm < links_.size() && links_[vm].flows > 0);
  }
  /// Whether the VM's odometer is known to have passed `mark`.
  bool has_passed(VmId vm, double mark) const { return mark <= links_[vm].passed; }

  /// Starts a flow, and returns the reading at which it ends. `task` is reported once the odometer has
  /// reached both that and `awaited`, which is 0 or the end of another flow into the VM.
  double add_flow(VmId vm, TypeId type, Duration now, double bytes, TaskId task, double awaited);
  /// Reports `task` at the end of a flow into the VM.
  void add_watch(VmId vm, double awaited, TaskId task) {
    enlist_lone_flow();
    links_[vm].add({awaited, task, false});
  }
  void drop_flows(VmId vm, Duration now);

  /// When the next flow ends. Call it after an instant's changes, before time moves on.
  Duration next_end() {
    if (changed_) share_bandwidth();
    return next_end_;
  }
  /// Moves on to `next_end` and ends that flow. Calls `report` for each task that waited for it.
  template <class Report>
  void end_next_flow(Report report) {
    if (lone_.vm != no_vm) {
      Link& link = links_[std::exchange(lone_.vm, no_vm)];
      link.offset = link.passed = lone_.end;
      next_end_ = never;
      return report(lone_.task);
    }
    advance(next_end_);
    Link& link = links_[next_vm_];
    leave_lane(link);
    link.passed = link.marks.back().reading;
    do {
      const Mark& mark = link.marks.back();
      link.flows -= mark.ends_flow;
      if (mark.task != no_task) report(mark.task);
      link.marks.pop_back();
    } while (!link.marks.empty() && link.marks.back().reading == link.passed);
    if (link.flows > 0) join_lane(link, next_vm_);
  }

 private:
  struct Mark {
    double reading;
    TaskId task;
    bool ends_flow;
  };

  struct Lane {
    double cap = 0;  ///< What the VMs' own bandwidth allows each flow. Rates are bytes a microsecond.
    double rate = 0;
    double odometer = 0;
    std::int64_t flows = 0;
    Lane* next_busy = nullptr;
    /// Each link's nearest mark on this odometer, with its VmId in place of the lowest bits. Made at first
    /// use.
    std::unique_ptr<Tournament> dues;
  };

  struct alignas(64) Link {
    void add(Mark mark) {
      marks.push_back(mark);
      if (marks.size() == 1) return;
      auto place = marks.end() - 1;
      for (; place != marks.begin() && place[-1].reading <= mark.reading; --place) *place = place[-1];
      *place = mark;
    }

    std::vector<Mark> marks;  ///< The nearest last.
    double offset = 0;        ///< The odometer, less its lane's while it is in one.
    double passed = 0;        ///< The last mark that it reached. Rounding may leave the odometer short of it.
    double due = 0;           ///< The nearest mark, on its lane's odometer.
    Lane* lane = nullptr;     ///< While it has flows. The lanes for more and fewer flows lie on either side.
    std::uint32_t flows = 0;
    Tournament::Slot slot = 0;
  };

  /// Many flows start and end while no other runs. Such a one joins a lane only if it gets company.
  struct LoneFlow {
    VmId vm = no_vm;
    TaskId task = no_task;
    double end = 0;
  };

  static constexpr Tournament::Key vm_mask = std::bit_ceil(max_fleet_vms) - 1;

  void enlist_lone_flow();
  void advance(Duration now);
  void leave_lane(Link& link);
  void join_lane(Link& link, VmId vm);
  void share_bandwidth();

  double store_rate_;
  std::vector<Lane> lanes_;
  std::vector<Lane*> first_lanes_;  ///< By type: the lane for no flows.
  Lane* busy_ = nullptr;            ///< The lanes with flows, by ascending cap.
  std::vector<Link> links_;         ///< By VmId.
  LoneFlow lone_;
  std::int64_t flows_ = 0;
  Duration now_{};
  Duration next_end_ = never;
  VmId next_vm_ = 0;
  bool changed_ = false;
};

// What follows runs for every task, and is compiled into its callers.

inline void Network::enlist_lone_flow() {
  if (lone_.vm == no_vm) return;
  const VmId vm = std::exchange(lone_.vm, no_vm);
  Link& link = links_[vm];
  link.add({lone_.end, lone_.task, true});
  link.flows = 1;
  join_lane(link, vm);
  link.lane->rate = std::min(link.lane->cap, store_rate_);
}

inline void Network::advance(Duration now) {
  const double elapsed_us = to_microseconds(now - std::exchange(now_, now));
  for (Lane* lane = busy_; lane; lane = lane->next_busy) lane->odometer += lane->rate * elapsed_us;
}

inline double Network::add_flow(VmId vm, TypeId type, Duration now, double bytes, TaskId task,
                                double awaited) {
  if (vm >= links_.size()) [[unlikely]]
    links_.resize(vm + 1);
  Link& link = links_[vm];
  if (!busy_ && lone_.vm == no_vm) {
    link.lane = first_lanes_[type];
    lone_ = {vm, task, std::max(link.passed, link.offset) + bytes};
    now_ = now;
    next_end_ = now + from_microseconds(bytes / std::min(link.lane[1].cap, store_rate_));
    changed_ = false;
    return lone_.end;
  }
  enlist_lone_flow();
  advance(now);
  if (link.flows > 0) {
    leave_lane(link);
  } else {
    link.lane = first_lanes_[type];
  }
  const double end = std::max(link.passed, link.offset) + bytes;
  if (awaited > end) link.add({awaited, std::exchange(task, no_task), false});
  link.add({end, task, true});
  ++link.flows;
  join_lane(link, vm);
  return end;
}

inline void Network::leave_lane(Link& link) {
  Lane& lane = *link.lane;
  link.lane -= link.flows;
  link.offset += lane.odometer;
  lane.dues->erase(link.slot);
  lane.flows -= link.flows;
  flows_ -= link.flows;
  changed_ = true;
  if (lane.flows > 0) return;
  lane.odometer = 0;
  Lane** place = &busy_;
  while (*place != &lane) place = &(*place)->next_busy;
  *place = lane.next_busy;
}

inline void Network::join_lane(Link& link, VmId vm) {
  Lane& lane = *(link.lane += link.flows);
  if (lane.flows == 0) {
    if (!lane.dues) [[unlikely]]
      lane.dues = std::make_unique<Tournament>();
    Lane** place = &busy_;
    while (*place && (*place)->cap <= lane.cap) place = &(*place)->next_busy;
    lane.next_busy = std::exchange(*place, &lane);
  }
  link.offset -= lane.odometer;
  lane.flows += link.flows;
  flows_ += link.flows;
  link.due = std::max(0.0, link.marks.back().reading - link.offset);
  // Numbers that are not negative sort as their bits do.
  link.slot = lane.dues->insert((std::bit_cast<Tournament::Key>(link.due) & ~vm_mask) | vm);
  changed_ = true;
}

inline void Network::share_bandwidth() {
  changed_ = false;
  next_end_ = never;
  if (!busy_) return;
  double spare = store_rate_;
  std::int64_t unserved = flows_;
  double soonest_us = unlimited;
  for (Lane* lane = busy_; lane; lane = lane->next_busy) {
    lane->rate = std::min(lane->cap, spare / static_cast<double>(unserved));
    spare -= lane->rate * static_cast<double>(lane->flows);
    unserved -= lane->flows;
    const auto vm = static_cast<VmId>(lane->dues->first() & vm_mask);
    const double left_us = (links_[vm].due - lane->odometer) * (1 / lane->rate);
    next_vm_ = left_us < soonest_us ? vm : next_vm_;
    soonest_us = std::min(soonest_us, left_us);
  }
  next_end_ = now_ + from_microseconds(std::max(soonest_us, 0.0));
}

}  // namespace troupe
