#include "actors/coordinator/spreading.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <queue>

#include "actors/protocol/probes.hpp"
#include "policies/dispatch/replication.hpp"

namespace troupe {
namespace {

/// The parts go out and come back, and so does the merge; each first fetches the state.
constexpr double round_trips_of_a_round = 4;
/// Assumed of the coordinator's link, which sends each node the state. Rounds that turn out slower stop it.
constexpr double bytes_per_s = 100e6;
constexpr std::uint32_t most_slow_rounds = 2;

/// A round's time on its holder. With no word yet, the wait so far is a lower bound; 0 if that says nothing.
double round_s_of(const Lease& lease, Duration now) {
  if (lease.measured) return lease.sample_s;
  const double waited_s = to_seconds(now - lease.heard_at);
  return waited_s > to_seconds(2 * first_report_interval) + lease.startup_s + lease.node->lookahead_s()
             ? waited_s
             : 0;
}

}  // namespace

bool Spreading::is_spread(const JobState& job) const {
  if (active_ == 0 || !job.has_parts()) return false;
  const auto found = spreads_.find(job.index);
  return found != spreads_.end() && found->second.active;
}

bool Spreading::is_in_time(const Node& node, const JobState& job, Duration now) const {
  const auto found = spreads_.find(job.origin().index);
  if (found == spreads_.end() || found->second.round != &job || now >= found->second.anyone_from) return true;
  const double part_s = 2 * node.round_trip_s() + backlog_.sample_s(job) / fleet_.speed(node);
  return now + from_seconds(part_s) <= found->second.end_by;
}

bool Spreading::use_idle_slots(const std::vector<const Node*>& idle, Duration now) {
  if (!backlog_.empty()) return false;
  std::vector<const Chunk*> sequences;
  for (const Node& node : fleet_.nodes()) {
    for (const Lease* lease : leases_.load(node).running) {
      const JobState& job = *lease->chunk->job;
      if (job.has_parts() && lease->is_first() && !lease->alone && !is_spread(job))
        sequences.push_back(lease->chunk);
    }
  }
  if (sequences.empty()) return false;
  double idle_slots = 0;
  double idle_speed = 0;
  double idle_round_trips_s = 0;
  for (const Node* node : idle) {
    const double slots = leases_.load(*node).free_slots();
    idle_slots += slots;
    idle_speed += slots * fleet_.speed(*node);
    idle_round_trips_s += slots * node->round_trip_s();
  }

  bool any = false;
  for (const Chunk* chunk : sequences) {
    const ReleasedJob& job = chunk->job->origin();
    const Lease& holder = *chunk->leases.front();
    const Node& home = *holder.node;
    // The slots of its own node help it already, and those that race it would be free.
    double slots = (idle_slots - leases_.load(home).free_slots()) / static_cast<double>(sequences.size());
    slots += static_cast<double>(chunk->leases.size() - 1);
    const double round_s = round_s_of(holder, now);
    if (slots <= 0 || idle_slots == 0 || round_s == 0 || chunk->tries > 0) continue;
    const double width = leases_.load(home).slots_for_sequence(job.parts, 0);
    const double state_bytes = job.state ? static_cast<double>(job.state->size_bytes) : 0;
    const double nodes = std::min<double>(job.parts, static_cast<double>(idle.size()));
    const SpreadQuestion question{
        .round_s = round_s,
        .parts = static_cast<double>(job.parts),
        .holder_slots = width,
        .holder_speed = fleet_.speed(home),
        .idle_slots = slots,
        .idle_speed = idle_speed / idle_slots,
        .overhead_s = round_trips_of_a_round * (idle_round_trips_s / idle_slots + dispatch_overhead_s) +
                      2 * holder.startup_s + nodes * state_bytes / bytes_per_s};
    if (!is_worth_spreading(question) || now < spreads_[job.index].rest_until) continue;

    spdlog::debug("a training's rounds take {:.2f} s on {}, so its streams go to other nodes", round_s,
                  home.name);
    Spread& spread = spreads_[job.index];
    spread.active = any = true;
    ++active_;
    spread.slow_rounds = 0;
    begin_round(job, spread, now);
  }
  return any;
}

// A round waits for its last part, so a node had better take none than end one after all others could.
void Spreading::set_end_by(Spread& spread, Duration now) {
  const double part_s = backlog_.sample_s(*spread.round);
  const std::uint64_t parts = backlog_.waiting(*spread.round).count() * active_;
  if (part_s == 0 || parts == 0) return;

  using Turn = std::pair<double, double>;  // When a slot would end one more part, and how long each takes it.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (const Node& node : fleet_.nodes()) {
    if (!node.usable(now)) continue;
    const double each_s = part_s / fleet_.speed(node);
    const double first_s = 2 * node.round_trip_s() + each_s;
    for (std::uint64_t slot = 0; slot < std::min<std::uint64_t>(leases_.load(node).free_slots(), parts);
         ++slot)
      turns.emplace(first_s, each_s);
    // A chunk that is overdue by some time may take as long again.
    for (const Lease* lease : leases_.load(node).running)
      turns.emplace(std::abs(lease->expected_s() - to_seconds(now - lease->heard_at)) + first_s, each_s);
  }
  double end_s = 0;
  for (std::uint64_t part = 0; part < parts && !turns.empty(); ++part) {
    const Turn turn = turns.top();
    turns.pop();
    end_s = turn.first;
    turns.emplace(end_s + turn.second, turn.second);
  }
  constexpr double leeway = 1.02;
  spread.end_by = now + from_seconds(leeway * end_s);
}

void Spreading::on_tick(Duration now) {
  for (auto& [index, spread] : spreads_) {
    if (spread.round) set_end_by(spread, now);
  }
}

double Spreading::best_node_speed(const JobState& job, Duration now) const {
  double best = 0;
  for (const Node& node : fleet_.nodes()) {
    if (node.usable(now)) best = std::max(best, fleet_.speed(node) * std::min(node.slots, job.parts));
  }
  // Other sequences would want that node too.
  return std::max(best / active_, fleet_.usual_speed());
}

void Spreading::begin_round(const ReleasedJob& job, Spread& spread, Duration now) {
  reach(Probe::round_spread);
  leases_.withdraw(job, now);
  leases_.open({&job, {job.done.count(), job.samples}});  // With no lease and not parked, it stays put.
  spread.round = &internal_jobs_.open_round(job);
  backlog_.add(*spread.round, spread.round->range);
  spread.end_by = {};
  set_end_by(spread, now);
  spread.anyone_from = now + 2 * (std::max(spread.end_by, now) - now);
  spread.round_began_at = now;
}

void Spreading::on_round_ended(const InternalJob& round, Duration now) {
  const ReleasedJob& job = round.origin();
  Spread& spread = spreads_.at(job.index);
  const Range parts = round.range;
  spread.work_s = backlog_.sample_s(round) * static_cast<double>(parts.count());
  std::vector<std::string> experience(parts.count());
  std::size_t records = 0;
  std::size_t size_bytes = 0;
  for (InternalJob::Delivery& delivery : close_round(spread, now)) {
    for (Record& record : delivery.output.records) {
      ++records;
      size_bytes += record.text.size();
      experience[record.range.first - parts.first] = std::move(record.text);
    }
  }
  // If a part has failed, one node meets the same failure, and reports it as the round's.
  if (records != parts.count() || size_bytes > max_message_bytes / 2) return give_up(job, now);

  const std::uint64_t next = job.done.count();
  leases_.withdraw(job, now);
  if (next + 1 < job.samples) leases_.open({&job, {next + 1, job.samples}});
  leases_.park(leases_.open({.job = &job, .range = {next, next + 1}, .experience = std::move(experience)}));
}

void Spreading::on_advanced(const JobState& job, Duration now) {
  if (!is_spread(job)) return;
  Spread& spread = spreads_.at(job.index);
  close_round(spread, now);
  if (job.settled || !backlog_.is_all_urgent()) return stop(job, spread, now);
  const double alone_s = spread.work_s / best_node_speed(job, now);
  spread.slow_rounds = to_seconds(now - spread.round_began_at) > alone_s ? spread.slow_rounds + 1 : 0;
  if (spread.slow_rounds < most_slow_rounds) return begin_round(job.origin(), spread, now);
  // Each try that loses time is followed by a longer rest.
  constexpr double rounds_of_rest = 50;
  spread.rest_until =
      now + from_seconds(rounds_of_rest * ++spread.stops * to_seconds(now - spread.round_began_at));
  stop(job, spread, now);
}

void Spreading::give_up(const JobState& job, Duration now) {
  Spread& spread = spreads_.at(job.index);
  spread.rest_until = Duration::max();
  close_round(spread, now);
  stop(job, spread, now);
}

std::vector<InternalJob::Delivery> Spreading::close_round(Spread& spread, Duration now) {
  if (!spread.round) return {};
  leases_.withdraw(*spread.round, now);
  backlog_.forget(*spread.round);
  return internal_jobs_.close(*std::exchange(spread.round, nullptr));
}

void Spreading::stop(const JobState& job, Spread& spread, Duration now) {
  spread.active = false;
  --active_;
  leases_.close(job, {0, max_samples}, now);
}

}  // namespace troupe
