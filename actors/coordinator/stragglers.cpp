#include "actors/coordinator/stragglers.hpp"

#include <algorithm>
#include <queue>

#include "actors/protocol/probes.hpp"
#include "policies/dispatch/replication.hpp"

namespace troupe {
namespace {

constexpr double never_s = 1e12;
constexpr std::size_t max_leases_of_a_chunk = 3;
/// How many chunks an idle slot looks at before it gives up until the next tick.
constexpr int chunks_considered = 8;
/// A copy is made if it should need less than this share of the time that its chunk has left.
constexpr double copy_gain = 0.7;
/// A sequence's copy costs less, since the slower of the two is soon dropped.
constexpr double race_gain = 0.93;

}  // namespace

bool Stragglers::recall_stuck(Duration now) {
  bool recalled = false;
  for (const Node& node : fleet_.nodes()) {
    const auto is_stuck = [&](const Lease& lease) {
      return to_seconds(now - lease.granted_at) > 4 * node.lookahead_s();
    };
    const auto& queued = leases_.load(node).queued;
    if (queued.empty() || !is_stuck(*queued.front())) continue;
    while (!queued.empty()) leases_.end(*queued.back(), Leases::Outcome::cancelled, now);
    recalled = true;
    reach(Probe::recall);
  }
  return recalled;
}

Stragglers::Outlook Stragglers::outlook_of(const Lease& lease, Duration now) {
  const Chunk& chunk = *lease.chunk;
  Outlook outlook{&chunk, lease.expected_s(), lease.sample_s, std::max(lease.reached, chunk.range.first)};
  if (lease.node->silent(now)) {
    leases_.mark_late(lease, now);
    return {&chunk, never_s, never_s, outlook.position, true};
  }
  if (!lease.started_at) return outlook;

  const double waited_s = std::max(to_seconds(now - lease.heard_at), 0.0);
  if (lease.sample_s == 0) return {&chunk, waited_s, waited_s, outlook.position};
  const double report_due_s =
      chunk.job->shape == Shape::whole
          ? outlook.left_s
          : std::min(outlook.left_s, lease.startup_s + to_seconds(report_interval) + lease.sample_s);
  if (waited_s > 1.5 * report_due_s + 2 * lease.node->lookahead_s()) {
    // With no word by now, it is at least this much slower than expected.
    const double slowdown = waited_s / std::max(report_due_s, 1e-6);
    leases_.mark_late(lease, now);
    return {&chunk, outlook.left_s * slowdown, lease.sample_s * slowdown, outlook.position, true};
  }
  outlook.left_s = std::max(outlook.left_s - waited_s, 0.0);
  const auto left = static_cast<std::uint64_t>(std::min(outlook.left_s / lease.sample_s + 1, 1e18));
  outlook.position = std::max(outlook.position, chunk.range.end - std::min(left, chunk.range.end));
  return outlook;
}

Stragglers::Outlook Stragglers::outlook_of(const Chunk& chunk, Duration now) {
  Outlook best = outlook_of(*chunk.leases.front(), now);
  for (std::size_t copy = 1; copy < chunk.leases.size(); ++copy) {
    const Outlook other = outlook_of(*chunk.leases[copy], now);
    if (std::pair{other.late, other.left_s} < std::pair{best.late, best.left_s}) best = other;
  }
  return best;
}

double Stragglers::sample_s_on(const Chunk& chunk, const Node& node) const {
  for (const auto& [loser, round_s] : chunk.paces) {
    if (loser == &node) return round_s;
  }
  const JobState& job = *chunk.job;
  const double slots =
      job.shape == Shape::sequential ? leases_.load(node).slots_for_sequence(job.parts, 1) : 1;
  return backlog_.sample_s(job) / (fleet_.speed(node) * slots);
}

const Chunk* Stragglers::help(const Outlook& outlook, const Node& node, bool wants_copies, Duration now) {
  const Chunk& chunk = *outlook.chunk;
  const JobState& job = *chunk.job;
  // It may be what has silenced two nodes, and would do the same to each of the others in turn.
  const auto is_unheard_since = [](const auto& late) { return late.first->heard_at < late.second; };
  if (chunk.runs_alone || std::ranges::count_if(chunk.late_on, is_unheard_since) >= 2) return nullptr;
  const double sample_s = sample_s_on(chunk, node);
  const double overhead_s = backlog_.cost(job).startup_s() + node.round_trip_s() + dispatch_overhead_s;

  if (job.shape == Shape::divisible && outlook.left_s < never_s && outlook.position < chunk.range.end) {
    const std::uint64_t count =
        samples_to_split_off(chunk.range.end - outlook.position, outlook.sample_s, sample_s, overhead_s);
    if (count > 0 && job.done.count_in({chunk.range.end - count, chunk.range.end}) == 0) {
      reach(Probe::split);
      const Chunk& rest = leases_.split(chunk, chunk.range.end - count, now);
      leases_.grant(rest, node, now);
      return &rest;
    }
  }

  if (!job.replicate || chunk.runs_on(node) || std::ranges::count(chunk.failed_on, &node) > 0) return nullptr;
  const auto live =
      std::ranges::count_if(chunk.leases, [&](const Lease* lease) { return !lease->node->silent(now); });
  if (static_cast<std::size_t>(live) >= max_leases_of_a_chunk) return nullptr;
  const double copy_s = overhead_s + static_cast<double>(chunk.range.count()) * sample_s;
  const bool is_sequence = job.shape == Shape::sequential;
  const bool ends_sooner =
      sample_s > 0 && chunk.experience.empty() &&
      copy_s + to_seconds(tick_interval) < (is_sequence ? race_gain : copy_gain) * outlook.left_s;
  // A sequence hands back its state as it goes, so it needs no insurance. But it cannot be split either, so
  // only a race shows whether a node that is not measured yet would be faster.
  const bool is_worth_a_race = node.estimate.slowness.empty() && chunk.experience.empty() &&
                               std::ranges::count(chunk.paces, &node, &Chunk::Pace::first) == 0 &&
                               (sample_s == 0 || outlook.left_s > to_seconds(2 * first_report_interval));
  // A cancelled part runs to its end, and would hold up the next round.
  const bool insures = wants_copies && chunk.leases.size() == 1 && !job.holds_up_another;
  const bool is_spare = !outlook.late && !ends_sooner;
  if (is_spare && !(backlog_.empty() && (is_sequence ? is_worth_a_race : insures))) return nullptr;
  reach(Probe::copy);
  leases_.grant(chunk, node, now);
  if (is_spare) spare_copies_[chunk.leases.back()->id] = &node;
  return &chunk;
}

void Stragglers::drop_laggards(const Chunk& chunk, Duration now) {
  const Lease* leader = nullptr;
  double leader_left_s = 0;
  for (const Lease* lease : chunk.leases) {
    const Outlook outlook = outlook_of(*lease, now);
    if (!lease->measured || outlook.late || (leader && outlook.left_s >= race_gain * leader_left_s)) continue;
    leader = lease;
    leader_left_s = outlook.left_s;
  }
  if (!leader) return;
  for (const Lease* lease : std::vector{chunk.leases}) {
    // With no word yet, a lease is at least as slow as its wait.
    const double round_s = lease->measured ? lease->sample_s : to_seconds(now - lease->heard_at);
    const bool is_beaten =
        lease->measured || round_s > 2 * (leader->sample_s + lease->startup_s + lease->node->lookahead_s()) +
                                         to_seconds(report_interval);
    if (lease == leader || !is_beaten) continue;
    reach(Probe::laggard_dropped);
    leases_.set_pace(chunk, *lease->node, std::max(round_s, leader->sample_s));
    leases_.end(*lease, Leases::Outcome::cancelled, now);
  }
}

void Stragglers::recall_spare_copies(Duration now) {
  for (const auto& [attempt, node] : std::exchange(spare_copies_, {})) {
    const Lease* copy = leases_.find(attempt, *node);
    if (!copy || copy->is_first() || outlook_of(*copy->chunk->leases.front(), now).late) continue;
    reach(Probe::spare_copy_recalled);
    leases_.end(*copy, Leases::Outcome::cancelled, now);
  }
}

void Stragglers::help_late_chunks(const std::vector<const Node*>& idle, const Suits& suits, Duration now) {
  std::erase_if(spare_copies_, [&](const auto& copy) { return !leases_.knows(copy.first); });
  std::priority_queue<Outlook> latest;
  for (const Node& node : fleet_.nodes()) {
    for (const Lease* lease : leases_.load(node).running) {
      if (lease->is_first()) latest.push(outlook_of(*lease->chunk, now));
    }
  }

  std::vector<Outlook> passed;
  for (const Node* node : idle) {
    while (leases_.load(*node).free_slots() > 0 && !latest.empty() && passed.size() < chunks_considered) {
      const Outlook outlook = latest.top();
      latest.pop();
      const bool wants_copies =
          leases_.lease_count() < attempts_wanted(leases_.chunk_count(), on_time_.mean_or(1));
      const Chunk* helped =
          suits(*node, *outlook.chunk->job) ? help(outlook, *node, wants_copies, now) : nullptr;
      if (!helped) {
        passed.push_back(outlook);
        continue;
      }
      latest.push(outlook_of(*helped, now));
      if (helped != outlook.chunk) latest.push(outlook_of(*outlook.chunk, now));
    }
    for (const Outlook& outlook : passed) latest.push(outlook);
    passed.clear();
  }
}

}  // namespace troupe
