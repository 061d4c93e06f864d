// What the dispatcher hands out, and to whom.

#include <fmt/core.h>

#include <algorithm>

#include "campaign/coordination/dispatcher.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t max_queued_per_slot = 256;

/// Only plain work waits in a node's queue: anything else could sit there while another node has room.
bool may_queue(const Account& account) {
  const Job& job = account.job;
  return job.replicate && job.recipe->cores == 1 && job.recipe->memory_bytes == 0;
}

}  // namespace

bool Dispatcher::may_dispatch(Duration now) {
  if (!begun_ && fleet_.power().nodes >= std::max(options_.dispatch.min_nodes, 1U)) {
    begun_ = sweep_is_due_ = true;
    sizer_.begin(now);
  }
  return begun_ && !halted_;
}

bool Dispatcher::wants_spare(const Node& node, Duration now) {
  if (node.queued.size() >= max_queued_per_slot * node.slots) return false;
  const double horizon_s = node.lookahead_s();
  double in_hand_s = node.queued_s + static_cast<double>(node.queued.size()) * dispatch_overhead_s / 20;
  for (const Lease* lease : node.running) {
    const double left_s = lease->expected_s() - to_seconds(now - lease->heard_at);
    // Nobody knows when an unmeasured or overdue chunk will end.
    const bool predictable = lease->sample_s > 0 && left_s > -horizon_s;
    in_hand_s += (predictable ? std::clamp(left_s, 0.0, horizon_s) : horizon_s) *
                 lease->chunk->account->job.recipe->cores;
  }
  return in_hand_s < 0.999 * horizon_s * node.slots;
}

bool Dispatcher::has_seat(const Node& node, const Account& account, Duration now) const {
  if (account.job.seat == 0) return true;
  const auto could_take = [&](const Node& other) { return other.usable(now) && other.may_run(account); };
  const auto taken = seats_.find(account.job.seat);
  if (taken != seats_.end() && could_take(*taken->second)) return taken->second == &node;
  return std::ranges::none_of(
      fleet_.nodes(), [&](const Node& other) { return could_take(other) && other.seats < node.seats; });
}

bool Dispatcher::is_quick_enough(const Node& node, const Account& account, Duration now) {
  if (!account.errand || now >= account.errand->anyone_from) return true;
  return now + from_seconds(2 * node.round_trip_s() + backlog_.sample_s(account) / fleet_.speed(node)) <=
         account.errand->end_by;
}

bool Dispatcher::suits(const Node& node, const Account& account, Duration now) {
  if (node.catching_up) return false;
  const Job& job = account.job;
  const bool starts_now = node.queued.empty() && node.has_room(*job.recipe);
  if (!starts_now && (!may_queue(account) || node.free_slots() > 0)) return false;
  if (!node.may_run(account)) return false;
  // Work that saves checkpoints gains from any stretch of time.
  if (!node.wall_time_end || !account.checkpoints.empty()) return true;
  const CostModel& cost = backlog_.cost(account);
  const double least_s =
      cost.startup_s() + cost.sample_s() * static_cast<double>(job.grid_step()) / fleet_.speed(node);
  // A node that has had no work yet is as good as any that will come, so it tries.
  return least_s < to_seconds(*node.wall_time_end - now) || node.estimate.failure_rate.empty();
}

// A new cell on a new node measures neither, and a long adaptive chunk would then rest on a wrong speed.
Account* Dispatcher::yardstick_for(const Node& node, const Account& account) {
  if (!account.is_adaptive() || !node.estimate.slowness.empty() || backlog_.cost(account).measured())
    return nullptr;
  Account* yardstick = backlog_.yardstick(account);
  return yardstick && !backlog_.waiting(*yardstick).empty() && node.may_run(*yardstick) ? yardstick : nullptr;
}

void Dispatcher::grant(Chunk& chunk, Node& node, Duration now) {
  if (const std::uint32_t seat = chunk.account->job.seat;
      seat > 0 && chunk.failed_on.empty() && seats_[seat] != &node) {
    if (seats_[seat]) --seats_[seat]->seats;
    seats_[seat] = &node;
    ++node.seats;
  }
  leases_.grant(chunk, node, now);
  sizer_.count(*chunk.leases.back(), now);
  if (chunk.patience) guesses_[chunk.leases.back()->id] = &node;
}

void Dispatcher::fill(Node& node, bool with_spares, Duration now) {
  if (!node.usable(now)) return;
  const auto node_suits = [&](const Account& account) {
    return !failures_.is_paused(account) && !failures_.holds_back(node, account, now) &&
           suits(node, account, now) && has_seat(node, account, now) && is_quick_enough(node, account, now);
  };
  // A retry leaves its seat, or a bad node would keep it for good.
  const auto may_retry = [&](const Chunk& chunk) {
    return suits(node, *chunk.account, now) &&
           (chunk.failed_on.empty() ? has_seat(node, *chunk.account, now)
                                    : failures_.may_retry(chunk, node, now));
  };
  while ((!backlog_.empty() || leases_.parked_count() > 0) &&
         (node.free_slots() > 0 || (with_spares && wants_spare(node, now)))) {
    if (Chunk* parked = leases_.find_parked(may_retry)) {
      // A lost adaptive chunk is cut anew, or short-lived nodes could lose it again and again.
      const bool is_too_long =
          parked->account->is_adaptive() && parked->tries == 0 && !sizer_.fits(*parked, node, now);
      is_too_long ? leases_.close(*parked, now) : grant(*parked, node, now);
      continue;
    }
    Account* account =
        failures_.on_probation(node, now) || quorum_.is_behind() ? nullptr : backlog_.next(node_suits);
    if (!account) return;
    if (Account* yardstick = yardstick_for(node, *account); yardstick && node_suits(*yardstick))
      account = yardstick;
    Chunk& chunk = leases_.open(*account, sizer_.next_range(node, *account, now));
    chunk.patience = sizer_.patience(*account);
    grant(chunk, node, now);
  }
}

void Dispatcher::note_if_idle(Node& node) {
  if (node.idle || node.free_slots() == 0) return;
  node.idle = true;
  idle_.emplace(std::tuple{-fleet_.speed(node), node.round_trip_s(), node.index}, &node);
}

void Dispatcher::fill_idle_nodes(Duration now) {
  for (auto entry = idle_.begin();
       entry != idle_.end() && (!backlog_.empty() || leases_.parked_count() > 0);) {
    Node& node = *entry->second;
    fill(node, false, now);
    node.idle = node.usable(now) && node.free_slots() > 0;
    entry = node.idle ? std::next(entry) : idle_.erase(entry);
  }
}

// Speeds change, silent nodes speak again and chunks near their end, all without an event of their own.
void Dispatcher::sweep(Duration now) {
  idle_.clear();
  sizer_.restart_count();
  for (Node& node : fleet_.nodes()) {
    node.idle = false;
    if (!node.usable(now)) continue;
    note_if_idle(node);
    for (const Lease* lease : node.running) sizer_.count(*lease, now);
  }
  fill_idle_nodes(now);
  for (Node& node : fleet_.nodes()) fill(node, true, now);
  use_idle_slots(now);
}

void Dispatcher::use_idle_slots(Duration now) {
  std::vector<Node*> idle;
  for (const auto& [rank, node] : idle_) {
    if (node->free_slots() > 0 && node->usable(now) && !failures_.on_probation(*node, now))
      idle.push_back(node);
  }
  if (idle.empty()) return;
  if (tail_.recall_stuck(now) || (!quorum_.enabled() && spreading_.use_idle_slots(idle, now))) {
    leases_.sort_parked(now);
    for (Node* node : leases_.take_freed()) note_if_idle(*node);
    fill_idle_nodes(now);
  }
  if (!options_.dispatch.replicate) return;
  const auto may_help = [&](const Node& node, const Account& account) {
    return node.has_room(*account.job.recipe) && suits(node, account, now) && has_seat(node, account, now);
  };
  tail_.help_late_chunks(idle, may_help, now);
}

std::string Dispatcher::idle_reason(const Node& node, Duration now) {
  if (!begun_) return fmt::format("waiting until {} nodes have joined", options_.dispatch.min_nodes);
  if (failures_.on_probation(node, now)) return "its last samples failed, and other nodes are trying them";
  if (quorum_.is_behind()) return "other nodes have yet to check its results";
  const Account* waiting = backlog_.next([](const Account&) { return true; });
  if (!waiting) return "all work that is ready is with other nodes";
  if (failures_.holds_back(node, *waiting, now)) return "its last samples failed, so other nodes go first";
  const Recipe& recipe = *waiting->job.recipe;
  if (!node.could_hold(recipe)) {
    return fmt::format("the work needs {} and {} MiB a process", counted(recipe.cores, "core"),
                       recipe.memory_bytes >> 20);
  }
  return waiting->job.seat > 0 ? "the work that is ready is bound to other nodes"
                               : "no work fits the wall time that it has left";
}

}  // namespace troupe
