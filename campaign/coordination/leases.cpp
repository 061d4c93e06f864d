#include "campaign/coordination/leases.hpp"

#include <algorithm>
#include <utility>

#include "campaign/coordination/probes.hpp"

namespace troupe {

bool Chunk::runs_on(const Node& node) const { return std::ranges::count(leases, &node, &Lease::node) > 0; }

double Lease::samples_left_s() const {
  return static_cast<double>(chunk->range.end - std::min(reached, chunk->range.end)) * sample_s;
}

std::map<std::uint64_t, Chunk>& Leases::chunks_of(const Account& account) {
  if (chunks_.size() <= account.index) chunks_.resize(account.index + 1);
  return chunks_[account.index];
}

Chunk& Leases::open(Account& account, Range range) {
  backlog_.remove(account, range);
  ++chunk_count_;
  return chunks_of(account)[range.end] = {&account, range};
}

void Leases::close(Chunk& chunk, Duration now) {
  while (!chunk.leases.empty()) end(*chunk.leases.back(), Outcome::cancelled, now);
  unpark(chunk);
  Account& account = *chunk.account;
  for (const Range missing : account.missing(chunk.range)) backlog_.add(account, missing);
  --chunk_count_;
  const std::uint64_t key = chunk.range.end;
  chunks_of(account).erase(key);
}

void Leases::withdraw(Account& account, Duration now) {
  for (Chunk* chunk : overlapping(account, {0, max_samples})) close(*chunk, now);
  backlog_.remove(account, {0, max_samples});
  if (account.errand) backlog_.forget(account);
}

void Leases::park(Chunk& chunk) {
  chunk.line = &unsorted_;
  chunk.place = unsorted_.insert(unsorted_.end(), &chunk);
}

void Leases::unpark(Chunk& chunk) {
  if (chunk.line) std::exchange(chunk.line, nullptr)->erase(chunk.place);
}

bool Leases::sort_parked(Duration now) {
  const std::size_t before = parked_.size();
  while (!unsorted_.empty()) {
    Chunk& chunk = *unsorted_.front();
    const bool is_off_grid = chunk.account->shape() == Shape::whole && chunk.account->job.chunk_size == 0;
    if (chunk.tries == 0 && !is_off_grid && chunk.experience.empty()) {
      close(chunk, now);
    } else {
      parked_.splice(parked_.end(), unsorted_, chunk.place);
      chunk.line = &parked_;
    }
  }
  return parked_.size() > before;
}

Chunk* Leases::find_parked(const std::function<bool(const Chunk&)>& suits) {
  constexpr std::size_t most_looks = 16;
  for (std::size_t looks = std::min(parked_.size(), most_looks); looks > 0; --looks) {
    if (suits(*parked_.front())) return parked_.front();
    parked_.splice(parked_.end(), parked_, parked_.begin());
  }
  return nullptr;
}

Chunk& Leases::split(Chunk& chunk, std::uint64_t first) {
  auto& chunks = chunks_of(*chunk.account);
  const Range rest{first, chunk.range.end};
  auto entry = chunks.extract(rest.end);  // Moves it to its new key without moving it in memory.
  entry.key() = chunk.range.end = first;
  chunks.insert(std::move(entry));
  for (const Lease* lease : chunk.leases) lease->node->channel->send(Trim{lease->id, first});
  return open(*chunk.account, rest);
}

std::vector<Chunk*> Leases::overlapping(const Account& account, Range range) {
  std::vector<Chunk*> found;
  auto& chunks = chunks_of(account);
  for (auto entry = chunks.upper_bound(range.first);
       entry != chunks.end() && entry->second.range.first < range.end; ++entry) {
    found.push_back(&entry->second);
  }
  return found;
}

Lease& Leases::record(AttemptId id, Chunk& chunk, Node& node, Duration now) {
  const Account& account = *chunk.account;
  const CostModel& cost = backlog_.cost(account);
  const bool is_only_bounded = account.is_adaptive() && !cost.measured();
  Lease& lease =
      leases_[id] = {.id = id,
                     .node = &node,
                     .chunk = &chunk,
                     .range = chunk.range,
                     .reached = chunk.range.first,
                     .granted_at = now,
                     .heard_at = now,
                     .sample_s = is_only_bounded ? 0 : backlog_.sample_s(account) / fleet_.speed(node),
                     .startup_s = cost.startup_s(),
                     .copy = !chunk.leases.empty()};
  unpark(chunk);
  chunk.leases.push_back(&lease);
  lease.queued_s = lease.sample_s > 0 ? lease.expected_s() : 1;
  node.queued_s += lease.queued_s;
  node.queued.push_back(&lease);
  return lease;
}

// Work with side effects is on record as failed before it starts, in case no word of it ever comes.
void Leases::put_in_doubt(const Chunk& chunk, const Node& node) {
  journal_.batch().failures.push_back({chunk.account->job.id, chunk.range, node.name,
                                       "its fate is unknown: the coordinator stopped while it ran"});
}

void Leases::send_order(const Lease& lease) {
  const Chunk& chunk = *lease.chunk;
  const Account& account = *chunk.account;
  const Job& job = account.job;
  Assign order{lease.id,  job.id,        job.recipe,      chunk.range,
               job.parts, account.state, account.shape(), chunk.experience};
  if (const auto saved = account.checkpoints.find(chunk.range.first); saved != account.checkpoints.end()) {
    order.resume_from = saved->second;
    reach(Probe::checkpoint_resumed);
  }
  lease.node->channel->send(std::move(order));
}

void Leases::grant(Chunk& chunk, Node& node, Duration now) {
  const Account& account = *chunk.account;
  const AttemptId id{std::uint64_t{run_} << 32 | ++granted_};
  const Lease& lease = record(id, chunk, node, now);
  start_queued(node, now + from_seconds(node.round_trip_s()));

  // A node can fetch a checkpoint only once it is durable.
  const bool awaits_checkpoint =
      account.checkpoints.contains(chunk.range.first) && !journal_.is_durable(account.checkpointed_in);
  if (account.job.replicate && !awaits_checkpoint) return send_order(lease);
  if (!account.job.replicate) put_in_doubt(chunk, node);
  journal_.when_durable([this, &node, id] {
    if (const Lease* still_held = find(id, node)) send_order(*still_held);
  });
}

void Leases::adopt(Chunk& chunk, Node& node, const Hello::Running& running, Duration now) {
  Lease& lease = record(running.attempt, chunk, node, now);
  lease.reached = lease.range.first = running.range.first;
  lease.range.end = std::min(running.range.end, chunk.range.end);
  mark_started(lease, now);
  if (!chunk.account->job.replicate) put_in_doubt(chunk, node);
  if (running.range.end > chunk.range.end) node.channel->send(Trim{lease.id, chunk.range.end});
}

void Leases::mark_started(Lease& lease, Duration now) {
  if (lease.started_at) {
    lease.started_at = std::min(*lease.started_at, now);  // It was only foreseen, from a usual round trip.
    return;
  }
  Node& node = *lease.node;
  node.queued.erase(std::ranges::find(node.queued, &lease));
  node.queued_s = node.queued.empty() ? 0 : node.queued_s - lease.queued_s;
  node.running.push_back(&lease);
  node.cores_taken += lease.chunk->account->job.recipe->cores;
  node.memory_taken += lease.chunk->account->job.recipe->memory_bytes;
  lease.started_at = lease.heard_at = now;
}

void Leases::start_queued(Node& node, Duration now) {
  while (!node.queued.empty() && node.has_room(*node.queued.front()->chunk->account->job.recipe)) {
    mark_started(*node.queued.front(), now);
  }
}

void Leases::write_history(const Lease& lease, Outcome outcome, Duration now) {
  const Account& account = *lease.chunk->account;
  AttemptRecord record{.node = lease.node->name,
                       .experiment = account.experiment,
                       .range = {lease.range.first,
                                 std::max(lease.reached, std::min(lease.range.end, lease.chunk->range.end))},
                       .start = elapsed_before_ + std::min(*lease.started_at, now),
                       .end = elapsed_before_ + now,
                       .outcome = outcome,
                       .copy = lease.copy,
                       .samples_kept = account.errand ? 0 : lease.samples_kept,
                       .job = (account.errand ? *account.errand->parent : account).job.id};
  if (account.errand && account.shape() == Shape::whole) {
    record.copy = true;
  } else if (account.errand) {
    const std::uint64_t round = lease.range.first / account.job.parts;
    record.range = {round, round + 1};
  }
  journal_.batch().history.push_back(std::move(record));
}

void Leases::end(Lease& lease, Outcome outcome, Duration now) {
  Node& node = *lease.node;
  Chunk& chunk = *lease.chunk;
  // A lease that has delivered the end of its chunk is done, even if its last word is still on its way.
  if (outcome == Outcome::cancelled && lease.reached >= chunk.range.end) outcome = Outcome::done;
  const bool may_go_on =
      outcome == Outcome::cancelled || (outcome == Outcome::done && lease.reached < lease.range.end);
  if (may_go_on && node.channel) node.channel->send(Cancel{lease.id});
  if (lease.started_at) write_history(lease, outcome, now);
  mark_started(lease, now);
  std::erase(node.running, &lease);
  node.cores_taken -= chunk.account->job.recipe->cores;
  node.memory_taken -= chunk.account->job.recipe->memory_bytes;
  std::erase(chunk.leases, &lease);
  if (chunk.leases.empty()) park(chunk);
  const AttemptId id = lease.id;
  leases_.erase(id);
  if (node.channel) start_queued(node, now);
  if (freed_.empty() || freed_.back() != &node) freed_.push_back(&node);
}

Lease* Leases::find(AttemptId id, const Node& node) {
  const auto found = leases_.find(id);
  return found != leases_.end() && found->second.node == &node ? &found->second : nullptr;
}

std::vector<Node*> Leases::take_freed() { return std::exchange(freed_, {}); }

}  // namespace troupe
