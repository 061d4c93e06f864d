#include "campaign/coordination/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "campaign/coordination/leases.hpp"

namespace troupe {

bool Node::may_run(const Account& account) const {
  return could_hold(*account.job.recipe) &&
         (!account.errand || std::ranges::count(account.errand->barred_nodes, name) == 0);
}

double Node::slots_for_sequence(std::uint32_t parts, std::uint32_t more) const {
  const auto has_parts = [](const Lease* lease) { return lease->chunk->account->has_parts(); };
  const double sequences = static_cast<double>(std::ranges::count_if(running, has_parts)) + more;
  const double spare = free_slots() - std::min(more, free_slots());
  return std::min<double>(1 + spare / std::max(sequences, 1.0), parts);
}

Node* Fleet::find(NodeId id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

Node& Fleet::add(NodeId id, const std::string& name) {
  std::vector<Node*>& namesakes = by_wanted_name_[name];
  const auto gone = std::ranges::find_if(namesakes, [](const Node* node) { return !node->channel; });
  Node* node = gone == namesakes.end() ? nullptr : *gone;
  if (node) {
    // A restarted node takes over its old line, so that the fleet does not grow with every restart.
    by_id_.erase(node->id);
    *node = Node{.index = node->index,
                 .name = node->name,
                 .samples_done = node->samples_done,
                 .seats = node->seats,
                 .idle = node->idle};
  } else {
    std::string unique = name;
    for (std::size_t copy = std::max<std::size_t>(namesakes.size(), 1); !names_.insert(unique).second;)
      unique = fmt::format("{}-{}", name, ++copy);
    nodes_.push_back({.index = static_cast<std::uint32_t>(nodes_.size()), .name = unique});
    node = namesakes.emplace_back(&nodes_.back());
  }
  node->id = id;
  by_id_[id] = node;
  return *node;
}

void Fleet::measure(Duration now) {
  double measured_slots = 0;
  double measured_speed = 0;
  for (const Node& node : nodes_) {
    if (!node.usable(now) || node.estimate.slowness.empty()) continue;
    measured_slots += node.slots;
    measured_speed += node.slots * speed(node);
  }
  if (measured_slots > 0) usual_speed_ = measured_speed / measured_slots;
  power_ = {};
  for (const Node& node : nodes_) {
    if (node.usable(now)) count(node);
  }
}

void Fleet::count(const Node& node) {
  power_.slots += node.slots;
  power_.speed += node.slots * speed(node);
  power_.delay_s += node.slots * node.round_trip_s() / 2;
  ++power_.nodes;
}

}  // namespace troupe
