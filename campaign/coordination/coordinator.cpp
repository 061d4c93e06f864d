// The coordinator's life, from start to end. What it does with nodes' messages is in coordinator_nodes.cpp.

#include "campaign/coordination/coordinator.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "campaign/coordination/probes.hpp"

namespace troupe {

using namespace std::chrono_literals;

Coordinator::Coordinator(std::shared_ptr<const Plan> plan, std::vector<Workload*> workloads,
                         Progress progress, CoordinatorOptions options, CoordinatorIo& io)
    : options_(std::move(options)),
      io_(io),
      journal_(io),
      ledger_(std::move(plan), std::move(workloads), std::move(progress), journal_, io),
      dispatcher_(options_, ledger_, journal_, fleet_, io) {}

void Coordinator::start(Batch first, Duration now) {
  journal_.batch() = std::move(first);
  ledger_.start();
  record_status(now);
  advance(now);
}

void Coordinator::on_committed(Duration now) {
  if (ended_) return;
  journal_.on_committed();
  advance(now);
}

void Coordinator::on_error(const std::string& cause, Duration now) {
  if (std::exchange(ended_, true)) return;
  error_ = cause;
  io_.publish(status(CampaignState::failed, now));
}

void Coordinator::on_tick(Duration now) {
  if (closing_ || ended_) return;
  // If this process was itself frozen, the nodes' silence says nothing about them.
  const Duration frozen_for = now - ticked_at_ > 1s ? now - ticked_at_ : 0s;
  ticked_at_ = now;
  for (Node& node : fleet_.nodes()) {
    node.heard_at = std::min(node.heard_at + frozen_for, now);
    if (node.channel && now - node.heard_at > options_.dispatch.node_timeout) {
      reach(Probe::timeout);
      spdlog::warn("node {} has been silent too long; its work goes to others", node.name);
      disconnect(node, Node::State::lost, now);
    }
  }
  dispatcher_.on_tick(now);
  if (const auto cause = dispatcher_.find_dead_end(now); cause) give_up(*cause, now);
  const Duration interval = std::max<Duration>(100ms, 200us * fleet_.nodes().size());
  // When nothing else needs the disk, the status can wait.
  if (!closing_ && now - status_at_ >= (journal_.idle() && !status_is_stale_ ? 10 * interval : interval))
    record_status(now);
  advance(now);
}

void Coordinator::stop(std::optional<NodeId> local, Duration now) {
  if (closing_ || ended_ || stop_by_) return;
  dispatcher_.halt();
  stop_by_ = now + 2s;
  if (Node* node = local ? fleet_.find(*local) : nullptr; node && node->channel) {
    stop_after_ = local;
    node->channel->send(Dismiss{.at_once = true});
  }
  advance(now);
}

void Coordinator::give_up(const std::string& cause, Duration now) {
  if (closing_ || ended_ || stop_by_) return;
  error_ = cause;
  stop(std::nullopt, now);
}

void Coordinator::dismiss(const std::string& name, Duration now) {
  if (closing_ || ended_) return;
  for (Node& node : fleet_.nodes()) {
    if (node.name != name || !node.channel) continue;
    node.state = Node::State::leaving;
    node.channel->send(Dismiss{.at_once = false});
  }
  advance(now);
}

void Coordinator::advance(Duration now) {
  if (ended_) return;
  for (Node* node : std::exchange(to_acknowledge_, {})) {
    if (node->channel && !node->stored.empty()) node->channel->send(Stored{std::exchange(node->stored, {})});
  }
  if (!closing_) {
    std::vector<Account*> released = ledger_.take_released();
    do {
      for (Account* account : released) dispatcher_.on_released(*account, now);
      if (journal_.is_durable(1)) dispatcher_.dispatch(now);  // Until then there is no store to serve inputs.
      released = ledger_.take_released();
    } while (!released.empty());
    end_if_over(now);
  }
  if (!journal_.is_committing()) dispatcher_.before_commit();
  journal_.flush();
}

void Coordinator::end_if_over(Duration now) {
  const bool finished = ledger_.finished() && !dispatcher_.busy();
  const Node* awaited = stop_after_ ? fleet_.find(*stop_after_) : nullptr;
  const bool is_stopped = stop_by_ && (now >= *stop_by_ || !awaited || !awaited->channel);
  if (!finished && !is_stopped) return;

  const bool failed = !error_.empty() || (finished && ledger_.tally().samples_failed > 0);
  const CampaignState state = failed     ? CampaignState::failed
                              : finished ? CampaignState::finished
                                         : CampaignState::stopped;
  closing_ = true;
  dispatcher_.before_commit();
  const Status last = status(state, now);
  journal_.batch().notes.push_back({"status", to_json(to_value(last))});
  journal_.when_durable([this, last] {
    ended_ = true;
    // After a mere stop, nodes keep their work and wait for the next coordinator.
    for (Node& node : fleet_.nodes()) {
      if (node.channel && last.state != CampaignState::stopped) node.channel->send(End{});
    }
    io_.publish(last);
  });
}

void Coordinator::record_status(Duration now) {
  status_at_ = now;
  status_is_stale_ = false;
  auto moment = std::make_shared<const Status>(status(CampaignState::running, now));
  journal_.batch().notes.push_back({"status", to_json(to_value(*moment))});
  journal_.when_durable([this, moment] { io_.publish(*moment); });
}

Status Coordinator::status(CampaignState state, Duration now) {
  const Ledger::Tally tally = ledger_.tally();
  Status status{.name = ledger_.plan().name,
                .state = state,
                .error = error_,
                .samples_done = tally.samples_done,
                .samples_total = tally.samples_total,
                .samples_failed = tally.samples_failed,
                .steps_done = tally.steps_done,
                .steps_total = tally.steps_total,
                .elapsed = options_.elapsed_before + now};
  dispatcher_.describe(status, now);
  status.nodes.reserve(fleet_.nodes().size());
  for (const Node& node : fleet_.nodes()) status.nodes.push_back(status_of(node, now));
  return status;
}

NodeStatus Coordinator::status_of(const Node& node, Duration now) {
  const SiteEstimate& estimate = node.estimate;
  const double speed = fleet_.speed(node) / fleet_.usual_speed();
  NodeStatus status{.name = node.name,
                    .slots = node.slots,
                    .busy_slots = closing_ ? 0 : std::min(node.cores_taken, node.slots),
                    .samples_done = node.samples_done,
                    .speed = speed,
                    .speed_deviation = speed * estimate.slowness.deviation() / estimate.slowness.mean_or(1),
                    .latency_ms = node.round_trip_s() * 1000,
                    .bandwidth_mb_per_s = estimate.bandwidth_bytes_per_s.mean_or(0) / 1e6,
                    .load = estimate.load.mean_or(0),
                    .failure_rate = estimate.failure_rate.mean_or(0),
                    .has_progressed = node.has_progressed,
                    .out_of_time = node.wall_time_end && now + 1s >= *node.wall_time_end};
  if (node.state == Node::State::set_aside) {
    status.state = "set aside";
    status.reason = node.reason;
  } else if (!node.channel || closing_) {
    status.state = node.state == Node::State::lost ? "lost" : "left";
  } else if (node.silent(now)) {
    status.state = "silent";
  } else if (node.state == Node::State::leaving) {
    status.state = "leaving";
  } else {
    status.state = node.running.empty() ? "idle" : "working";
    status.reason = node.running.empty() ? dispatcher_.idle_reason(node, now) : node.waiting_for;
  }
  return status;
}

}  // namespace troupe
