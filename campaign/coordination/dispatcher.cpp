// The dispatcher's events. What it hands out, and to whom, is in dispatcher_choices.cpp.

#include "campaign/coordination/dispatcher.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "campaign/coordination/probes.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

/// How long a job with side effects waits for a node to come back and tell what became of a sample.
constexpr Duration wait_for_word = std::chrono::seconds{5};

}  // namespace

Dispatcher::Dispatcher(const CoordinatorOptions& options, Ledger& ledger, Journal& journal, Fleet& fleet,
                       CoordinatorIo& io)
    : options_(options),
      ledger_(ledger),
      fleet_(fleet),
      backlog_(ledger.plan().experiments.size()),
      leases_(backlog_, fleet, journal, options.run, options.elapsed_before),
      deadlines_(ledger.plan(), options.deadline_used),
      sizer_(*options.dispatch.chunking, backlog_, fleet, deadlines_),
      failures_(ledger, backlog_, leases_, fleet),
      tail_(backlog_, leases_, fleet),
      spreading_(ledger, backlog_, leases_, fleet),
      quorum_(options, ledger, journal, backlog_, leases_, fleet, io),
      forecast_(ledger, backlog_, fleet) {}

void Dispatcher::on_released(Account& account, Duration now) {
  if (account.settled) return;
  const Range all{0, account.job.samples};
  for (const Range missing : account.missing(all)) backlog_.add(account, missing);
  for (const Chunk* out : leases_.overlapping(account, all)) backlog_.remove(account, out->range);
  deadlines_.add(account);
  if (account.on_hold) holds_.emplace(options_.open_to_nodes ? now + wait_for_word : now, &account);
  failures_.on_released(account, now);
  quorum_.on_released(account, now);
}

void Dispatcher::on_joined(Node& node, const std::vector<Hello::Running>& running, Duration now) {
  if (const std::string* reason = quorum_.conviction(node.name)) set_aside(node, *reason, now);
  for (const Hello::Running& attempt : running) adopt(node, attempt, now);
  to_fill_.push_back(&node);
}

void Dispatcher::adopt(Node& node, const Hello::Running& running, Duration now) {
  Account* account = ledger_.find(running.job);
  Chunk* chunk = nullptr;
  // A sequence's later rounds cannot wait apart from its next one, so a lone merge is not worth adopting.
  const bool is_sequence = account && account->shape() == Shape::sequential;
  const bool is_lone_merge =
      is_sequence && (running.range.end < account->job.samples || spreading_.is_spread(*account));
  const bool can_go_on =
      account && !account->settled && !running.range.empty() && node.may_run(*account) && !is_lone_merge;
  if (can_go_on && node.state != Node::State::set_aside && !leases_.knows(running.attempt)) {
    if (!account->job.replicate && account->failed.contains(running.range)) {
      reach(Probe::fate_learned);
      ledger_.clear_failure(*account, running.range);
      backlog_.add(*account, running.range);
    }
    // Results that are on their way may still lie before a sequence's range, so it adopts from its own front.
    const std::uint64_t first = is_sequence ? account->done.count() : running.range.first;
    const Range waiting{first, std::min(backlog_.waiting(*account).run_from(first).end, running.range.end)};
    const std::vector<Chunk*> out = leases_.overlapping(*account, {first, first + 1});
    const bool is_whole = account->shape() == Shape::whole;
    if (is_whole ? waiting == running.range && account->fits_grid(waiting) : !waiting.empty()) {
      chunk = &leases_.open(*account, waiting);
    } else if (!out.empty() && (!is_whole || out.front()->range == running.range)) {
      chunk = out.front();
    }
  }
  if (!chunk) return node.channel->send(Cancel{running.attempt});
  reach(Probe::adoption);
  leases_.adopt(*chunk, node, running, now);
}

void Dispatcher::measure(Lease& lease, const Result& result, Duration now) {
  Node& node = *lease.node;
  Account& account = *lease.chunk->account;
  const bool is_first = lease.reached == lease.range.first;
  lease.reached = std::max(lease.reached, result.range.end);
  lease.heard_at = now;
  if (!lease.chunk->experience.empty()) return;  // A merge alone is no measure of a round.
  lease.measured = true;

  const std::uint64_t count = result.range.count();
  const double busy_s = std::max(to_seconds(result.busy), 1e-6);
  const bool is_timed_whole = account.job.recipe->shape == Shape::whole;
  const CostModel& cost = backlog_.cost(account);
  const double speed = fleet_.speed(node);
  const bool measures_neither = yardstick_for(node, account) != nullptr;
  std::optional<double> samples_s = busy_s + to_seconds(result.helped);
  backlog_.measure(account, [&](CostModel& model) {
    // Chunks on a grid never change size, so their start-up may as well count as part of their samples.
    const Account& owner = account.errand ? *account.errand->parent : account;
    if (is_timed_whole && owner.job.chunk_size == 0) samples_s = model.add_chunk(count, busy_s, speed);
    if (measures_neither) samples_s.reset();
    if (!is_timed_whole && is_first) model.add_startup(to_seconds(result.startup));
    // A first measurement of a node says nothing about a cell that is known, and the other way round.
    if (samples_s && (!model.measured() || !node.estimate.slowness.empty()))
      model.add_samples(count, *samples_s, speed);
  });
  const auto samples = static_cast<double>(count);
  lease.sample_s = std::max(busy_s - (is_timed_whole ? cost.startup_s() : 0), 1e-6) / samples;
  if (samples_s) node.estimate.slowness.add(*samples_s / samples / cost.sample_s(), *samples_s);
}

bool Dispatcher::strays(const Account& account, const Result& result) const {
  if (account.shape() != Shape::sequential || result.range.empty()) return false;
  const std::vector<Range> parts = Ledger::wanted(account, result);
  // A check repeats rounds from the state before them, so under a quorum they must follow the stored state.
  return quorum_.enabled() ? parts != std::vector{result.range}
                           : parts.empty() && result.range.end > account.done.count();
}

std::uint64_t Dispatcher::store(Node& node, Account& account, const Result& result,
                                const std::vector<Batch::Upload>& uploads, Duration now) {
  const bool counts = !strays(account, result) && !quorum_.conviction(node.name) &&
                      (!account.errand || node.may_run(account));
  const std::vector<Range> parts = counts ? Ledger::wanted(account, result) : std::vector<Range>{};
  std::uint64_t taken = 0;
  for (const Range part : parts) {
    quorum_.on_storing(node, account, result, part, now);
    taken += part.count();
  }
  ledger_.accept(account, result, parts, node.name, uploads);
  if (account.job.role == Role::result) node.samples_done += taken;
  if (taken < result.range.count()) reach(Probe::duplicate);
  return taken;
}

void Dispatcher::on_result(Node& node, Account& account, const Result& result,
                           const std::vector<Batch::Upload>& uploads, Duration now) {
  if (!result.failed || result.failed->files.empty()) return take_result(node, account, result, uploads, now);
  const auto of_failure = uploads.end() - std::ssize(result.failed->files);
  take_result(node, account, result, {uploads.begin(), of_failure}, now);
  ledger_.keep_failed_files(result.job, *result.failed, {of_failure, uploads.end()});
}

void Dispatcher::take_result(Node& node, Account& account, const Result& result,
                             const std::vector<Batch::Upload>& uploads, Duration now) {
  const bool has_strayed = strays(account, result);
  const std::uint64_t taken = store(node, account, result, uploads, now);

  Lease* lease = leases_.find(result.attempt, node);
  if (lease && lease->chunk->account != &account) lease = nullptr;
  const bool has_run =
      !result.range.empty() || result.failed || result.busy + result.startup > Duration::zero();
  if (lease && has_run) leases_.mark_started(*lease, now - result.busy - result.startup);
  if (!result.range.empty()) {
    failures_.on_succeeded(node, account);
    if (lease) {
      sizer_.count(*lease, now, -1);
      measure(*lease, result, now);
      sizer_.count(*lease, now);
      lease->samples_kept += taken;
      if (result.last && !result.failed) tail_.on_lease_over(!lease->was_late);
    }
    if (taken > 0) {
      retire_chunks(account, result.range, node, now);
      spreading_.on_advanced(account, now);
    }
    to_fill_.push_back(&node);
  }
  if (lease) lease = leases_.find(result.attempt, node);
  if (!lease) return;
  if (result.last && result.failed && spreading_.is_spread(account)) {
    spreading_.give_up(account, now);
  } else if (result.last && result.failed) {
    if (failures_.on_failed(*lease, *result.failed, now))
      set_aside(node, "its samples keep failing while others succeed: " + node.reason, now);
  } else if (result.last) {
    end_unfinished(*lease, has_run, now);
  } else if (has_strayed) {
    leases_.end(*lease, Leases::Outcome::cancelled, now);
  } else if (account.shape() == Shape::sequential && lease->chunk->leases.size() > 1) {
    tail_.drop_laggards(*lease->chunk, now);
  }
}

// A node whose part is always finished by a copy would never be measured, and would hold up every round.
void Dispatcher::learn_from_losers(const Chunk& chunk, Duration now) {
  for (const Lease* lease : chunk.leases) {
    const double waited_s = to_seconds(now - lease->heard_at);
    if (!lease->started_at || lease->measured || lease->expected_s() == 0 || waited_s <= lease->expected_s())
      continue;
    const double slowdown = waited_s / lease->expected_s();
    lease->node->estimate.slowness.add(slowdown / fleet_.speed(*lease->node), waited_s);
  }
}

void Dispatcher::retire_chunks(Account& account, Range range, const Node& winner, Duration now) {
  backlog_.remove(account, range);
  std::vector<Node*> bad_nodes;
  for (Chunk* chunk : leases_.overlapping(account, range)) {
    const std::uint64_t first = account.done.run_from(chunk->range.first).end;
    if (first >= chunk->range.end) {
      if (account.errand) learn_from_losers(*chunk, now);
      for (Node* bad : Failures::blame(*chunk, winner)) bad_nodes.push_back(bad);
    }
    if (first >= chunk->range.end || account.shape() == Shape::whole) {
      leases_.close(*chunk, now);
    } else {
      chunk->range.first = first;
    }
  }
  for (Node* bad : bad_nodes) {
    if (bad->state == Node::State::active)
      set_aside(*bad, "samples fail on it that succeed elsewhere: " + bad->reason, now);
  }
}

void Dispatcher::set_aside(Node& node, const std::string& reason, Duration now) {
  reach(Probe::set_aside);
  spdlog::warn("node {} is set aside, as {}", node.name, reason);
  node.state = Node::State::set_aside;
  node.reason = reason;
  on_gone(node, now);
}

void Dispatcher::end_unfinished(Lease& lease, bool may_have_run, Duration now) {
  Chunk& chunk = *lease.chunk;
  Account& account = *chunk.account;
  const Node& node = *lease.node;
  const bool is_set_aside = node.state == Node::State::set_aside;
  leases_.end(lease, is_set_aside ? Leases::Outcome::cancelled : Leases::Outcome::lost, now);
  if (account.job.replicate) return;
  if (!may_have_run) return ledger_.clear_failure(account, chunk.range);
  if (!node.channel) {
    account.on_hold = true;
    holds_.emplace(now + wait_for_word, &account);
  }
  reach(Probe::unknown_fate);
  const Range range = chunk.range;
  leases_.close(chunk, now);
  backlog_.remove(account, range);
  ledger_.fail(account, range, node.name, "its fate is unknown: it was cut off, or its node was lost");
}

void Dispatcher::on_gone(Node& node, Duration now) {
  while (!node.queued.empty()) end_unfinished(*node.queued.back(), true, now);
  while (!node.running.empty()) {
    if (node.state == Node::State::lost) tail_.on_lease_over(false);
    end_unfinished(*node.running.back(), true, now);
  }
}

void Dispatcher::call_off_bad_guesses(Duration now) {
  std::erase_if(guesses_, [&](const auto& guess) {
    const Lease* lease = leases_.find(guess.first, *guess.second);
    if (!lease) return true;
    Chunk& chunk = *lease->chunk;
    if (now - lease->started_at.value_or(now) <= *chunk.patience) return false;
    reach(Probe::guess_refuted);
    backlog_.measure(*chunk.account, [](CostModel& model) { model.refute_guess(); });
    leases_.close(chunk, now);
    return true;
  });
}

void Dispatcher::on_tick(Duration now) {
  fleet_.measure(now);
  quorum_.on_tick(now);
  failures_.review_experiments();
  spreading_.on_tick(now);
  call_off_bad_guesses(now);
  for (; !holds_.empty() && holds_.begin()->first <= now; holds_.erase(holds_.begin())) {
    ledger_.set_hold(*holds_.begin()->second, false);
  }
  sweep_is_due_ = true;
}

void Dispatcher::end_errands(Duration now) {
  while (Account* errand = ledger_.ended_errand()) {
    if (errand->shape() == Shape::divisible) {
      spreading_.on_parts_ended(*errand, now);
    } else if (const auto verdict = quorum_.on_check_ended(*errand, now)) {
      for (Node& node : fleet_.nodes()) {
        if (node.name == verdict->node) set_aside(node, verdict->reason, now);
      }
    }
  }
}

void Dispatcher::end_at_deadline(Account& account, Duration now) {
  reach(Probe::deadline_cut);
  // Side effects cannot be taken back, so such samples run to their end once they are out.
  if (account.job.replicate) leases_.withdraw(account, now);
  const std::vector<Chunk*> out = leases_.overlapping(account, {0, max_samples});
  ledger_.cut(account, out.empty() ? 0 : out.back()->range.end);
  backlog_.remove(account, {account.job.samples, max_samples});
}

void Dispatcher::dispatch(Duration now) {
  end_errands(now);
  quorum_.advance(now);
  failures_.review_jobs(now);
  for (Account* account : ledger_.take_released()) on_released(*account, now);
  deadlines_.measure(backlog_, sizer_.running_work(), now);
  for (Account* account : deadlines_.take_expired(now)) {
    if (!account->settled) end_at_deadline(*account, now);
  }
  const bool any_parked = leases_.sort_parked(now);
  const bool has_new_work = backlog_.take_grown() || any_parked;
  if (has_new_work && !backlog_.empty()) tail_.recall_spare_copies(now);
  for (Node* node : leases_.take_freed()) to_fill_.push_back(node);
  const std::vector<Node*> touched = std::exchange(to_fill_, {});
  if (!may_dispatch(now)) return;
  if (std::exchange(sweep_is_due_, false)) return sweep(now);

  for (Node* node : touched) note_if_idle(*node);
  if (has_new_work) fill_idle_nodes(now);
  for (Node* node : touched) fill(*node, true, now);
  // Looking over every chunk waits for the next tick, unless there are few.
  constexpr std::size_t few = 64;
  if (!touched.empty() && leases_.lease_count() <= few && fleet_.nodes().size() <= few) use_idle_slots(now);
}

bool Dispatcher::is_first_attempt(const Node& node, AttemptId attempt) {
  const Lease* lease = leases_.find(attempt, node);
  return lease && lease == lease->chunk->leases.front();
}

std::optional<std::string> Dispatcher::find_dead_end(Duration now) {
  if (!failures_.hopeless().empty()) return failures_.hopeless();
  if (!quorum_.hopeless().empty()) return quorum_.hopeless();
  if (options_.open_to_nodes || fleet_.nodes().empty()) return std::nullopt;
  const Node& node = fleet_.nodes().front();
  if (!may_dispatch(now) && !halted_) return "'min_nodes' waits for nodes that cannot join without --listen";
  const Account* unfit =
      backlog_.next([&](const Account& account) { return !node.could_hold(*account.job.recipe); });
  if (!unfit) return std::nullopt;
  return fmt::format("experiment '{}' needs {} and {} MiB a process, but this machine offers {} and {} MiB",
                     ledger_.plan().experiments[unfit->experiment].name,
                     counted(unfit->job.recipe->cores, "core"), unfit->job.recipe->memory_bytes >> 20,
                     counted(node.slots, "slot"), node.memory_bytes >> 20);
}

void Dispatcher::describe(Status& status, Duration now) {
  status.deadline_left = deadlines_.longest_left(now);
  status.deadline_clocks = deadlines_.clocks(now);
  forecast_.describe(status, now);
  status.unassigned_units = backlog_.units() + leases_.parked_count();
  const double work = backlog_.unassigned_work();
  if (backlog_.empty() || (work > 0 && !status.deadline_left))
    status.unassigned_work_s = work / fleet_.usual_speed();
}

void Dispatcher::check_consistency() {
  for (const Account& account : ledger_.accounts()) {
    if (!account.job.recipe) continue;
    const Range all{0, account.job.samples};
    RangeSet held = backlog_.waiting(account);
    for (const Chunk* chunk : leases_.overlapping(account, all)) {
      if (held.count_in(chunk->range) > 0) throw std::logic_error("samples are in two places");
      if (chunk->leases.empty() && !chunk->line && !spreading_.is_spread(account))
        throw std::logic_error("a chunk is orphaned");
      if (account.shape() == Shape::sequential && !chunk->leases.empty() &&
          chunk->range.first != account.done.count())
        throw std::logic_error("a sequence runs ahead of its state");
      held.add(chunk->range);
    }
    for (const Range missing : account.missing(all)) {
      if (!held.contains(missing)) throw std::logic_error("samples are nowhere");
    }
    if (account.settled && !held.empty()) throw std::logic_error("a finished job is still out");
  }
  for (const Node& node : fleet_.nodes()) {
    std::uint32_t cores = 0;
    for (const Lease* lease : node.running) cores += lease->chunk->account->job.recipe->cores;
    if (cores != node.cores_taken) throw std::logic_error("a node's cores are miscounted");
    if (!node.channel && cores + node.queued.size() > 0)
      throw std::logic_error("a node that is gone holds work");
  }
}

}  // namespace troupe
