#include "campaign/coordination/failures.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "campaign/coordination/probes.hpp"

namespace troupe {
namespace {

constexpr std::uint32_t failures_of_a_bad_node = 3;
/// A job is given up if so many of its first chunks fail, and no other succeeds. Failures tend to come sooner
/// than successes, so a mere count of them would depend on the number of slots.
constexpr std::uint32_t failures_of_a_bad_job = 20;
/// An experiment with this many failing jobs and no success stops the campaign.
constexpr std::uint32_t jobs_of_a_bad_experiment = 50;

/// A node is set aside for failures with side effects once a healthy one would fail so often by this chance.
constexpr double chance_of_a_false_blame = 1e-6;

Range first_chunks(const Account& account) { return {0, failures_of_a_bad_job * account.job.grid_step()}; }

/// Whether a job's first chunks alone decide that it is given up, so that timing plays no part. Otherwise any
/// success saves it: side effects cannot be taken back, and adaptive chunks differ from run to run anyway.
bool first_chunks_decide(const Account& account) {
  return account.job.replicate && (account.shape() == Shape::divisible || account.job.chunk_size > 0);
}

bool is_suspect(const Node& node) { return !node.has_succeeded && node.failures_in_a_row > 0; }

}  // namespace

void Failures::on_released(Account& account, Duration now) {
  // Results beside such failures are from a run with `replicate = false`, and must stay.
  if (!first_chunks_decide(account) || !account.done.empty() ||
      !account.failed.contains(first_chunks(account)))
    return;
  ledger_.give_up_from(account, first_chunks(account).end);
  give_up(account, now);
}

bool Failures::on_failed(Lease& lease, const Result::Failed& failed, Duration now) {
  Node& node = *lease.node;
  Chunk& held = *lease.chunk;
  const bool is_bad = !held.account->job.replicate && count_side_effect_failure(node);
  ++node.failures_in_a_row;
  node.estimate.failure_rate.add(1);
  node.reason = failed.cause;
  spdlog::debug("sample {} failed on {}: {}", failed.range.first, node.name, failed.cause);
  if (std::ranges::count(held.failed_on, &node) == 0) held.failed_on.push_back(&node);
  leases_.end(lease, Leases::Outcome::failed, now);
  if (held.leases.empty()) retry_or_fail(held, node, failed, now);
  return is_bad && node.running.empty();
}

bool Failures::count_side_effect_failure(Node& node) const {
  Node::Streak& streak = node.streak;
  if (++streak.failures > failures_of_a_bad_node && successes_ >= streak.trial_at) ++streak.trials;
  streak.trial_at = successes_ + (std::uint64_t{1} << std::min(streak.trials, 40U));
  const double usual_share =
      static_cast<double>(excused_failures_ + 1) / static_cast<double>(excused_failures_ + successes_ + 2);
  return streak.trials >= failures_of_a_bad_node &&
         std::pow(usual_share, failures_of_a_bad_node + streak.trials) < chance_of_a_false_blame;
}

void Failures::retry_or_fail(Chunk& held, Node& node, const Result::Failed& failed, Duration now) {
  Account& account = *held.account;

  // Only what failed is tried again; the rest of a divisible chunk goes back to the backlog.
  Chunk* chunk = &held;
  if (account.shape() == Shape::divisible) {
    const std::uint32_t tries = held.tries;
    const std::vector<Node*> failed_on = held.failed_on;
    // The tries were those of one sample, which may since have succeeded.
    const bool is_same_sample = held.range.first == failed.range.first;
    const Range sample{failed.range.first, failed.range.first + 1};
    leases_.close(held, now);
    if (!backlog_.waiting(account).contains(sample)) return;
    chunk = &leases_.open(account, sample);
    chunk->tries = is_same_sample ? tries : 0;
    chunk->failed_on = is_same_sample ? failed_on : std::vector{&node};
    leases_.park(*chunk);
  }
  if (++chunk->tries > account.job.retries && !needs_another_opinion(*chunk, now))
    return fail_for_good(*chunk, node, failed.cause, now);
  reach(Probe::retry);
}

void Failures::fail_for_good(Chunk& chunk, const Node& node, const std::string& cause, Duration now) {
  Account& account = *chunk.account;
  for (Node* innocent : chunk.failed_on) innocent->failures_in_a_row = innocent->failures_disproved = 0;
  const Range range = chunk.range;
  const Range first = first_chunks(account);
  const bool fails_all_first =
      !account.errand && range.first < first.end &&
      account.failed.gaps(first) == std::vector{Range{range.first, std::min(range.end, first.end)}};
  // Before the failure, which could otherwise finish the job with what later samples have yielded.
  if (fails_all_first && first_chunks_decide(account)) ledger_.give_up_from(account, first.end);
  ledger_.fail(account, range, node.name, cause);
  for (Chunk* open : leases_.overlapping(account, range)) leases_.close(*open, now);
  if (account.errand) return;

  const std::uint32_t failures = ++chunks_failed_[account.index];
  if (failures == 1) ++jobs_failed_[account.experiment];
  if (account.given_up) return give_up(account, now);
  // One adaptive chunk may hold all the first samples, so there the chunks are counted.
  const bool looks_bad = account.is_adaptive() ? failures == failures_of_a_bad_job : fails_all_first;
  if (looks_bad && account.done.empty()) paused_.push_back(&account);
}

void Failures::give_up(Account& account, Duration now) {
  reach(Probe::cell_given_up);
  leases_.withdraw(account, now);
  if (account.job.has_deadline()) return ledger_.cut(account, 0);
  ledger_.fail(account, {0, account.job.samples}, "",
               fmt::format("given up, as the cell's first {} {} all failed", failures_of_a_bad_job,
                           account.job.chunk_size > 1 || account.is_adaptive() ? "chunks" : "samples"));
}

bool Failures::looks_hopeless(std::uint32_t experiment) const {
  return jobs_failed_[experiment] >= jobs_of_a_bad_experiment && !ledger_.has_results(experiment);
}

bool Failures::is_paused(const Account& account) const {
  return looks_hopeless(account.experiment) || std::ranges::count(paused_, &account) > 0;
}

void Failures::review_jobs(Duration now) {
  std::erase_if(paused_, [&](Account* account) {
    if (account->settled || !account->done.empty()) return true;
    if (!leases_.overlapping(*account, {0, max_samples}).empty()) return false;
    give_up(*account, now);
    return true;
  });
}

void Failures::review_experiments() {
  for (std::uint32_t experiment = 0; experiment < jobs_failed_.size(); ++experiment) {
    if (!looks_hopeless(experiment)) continue;
    const auto is_its = [&](const Lease* lease) { return lease->chunk->account->experiment == experiment; };
    const auto runs_it = [&](const Node& node) {
      return std::ranges::any_of(node.running, is_its) || std::ranges::any_of(node.queued, is_its);
    };
    if (std::ranges::any_of(fleet_.nodes(), runs_it)) continue;
    hopeless_ = fmt::format("experiment '{}' fails everywhere, so the campaign stopped early",
                            ledger_.plan().experiments[experiment].name);
  }
}

void Failures::on_succeeded(Node& node, const Account& account) {
  node.failures_in_a_row = node.failures_disproved = 0;
  node.has_succeeded = true;
  node.estimate.failure_rate.add(0);
  if (account.job.replicate) return;
  ++successes_;
  excused_failures_ += std::exchange(node.streak, {}).failures;
}

std::vector<Node*> Failures::blame(const Chunk& chunk, const Node& winner) {
  std::vector<Node*> bad;
  for (Node* node : chunk.failed_on) {
    if (node == &winner || node->failures_in_a_row == 0) continue;
    if (++node->failures_disproved >= failures_of_a_bad_node) bad.push_back(node);
  }
  return bad;
}

bool Failures::on_probation(const Node& node, Duration now) const {
  // Only while a healthy node is at work, so that probation can never stall the campaign.
  return node.failures_in_a_row >= failures_of_a_bad_node &&
         std::ranges::any_of(fleet_.nodes(), [&](const Node& other) {
           return other.usable(now) && other.failures_in_a_row < failures_of_a_bad_node &&
                  !other.running.empty();
         });
}

bool Failures::holds_back(const Node& node, const Account& account, Duration now) const {
  if (account.job.replicate || node.streak.failures < failures_of_a_bad_node) return false;
  // A node that has never succeeded risks one sample at a time.
  if (successes_ >= node.streak.trial_at && (node.has_succeeded || node.running.empty())) return false;
  const auto has_side_effects = [](const Lease* lease) { return !lease->chunk->account->job.replicate; };
  return std::ranges::any_of(fleet_.nodes(), [&](const Node& other) {
    return other.usable(now) && other.streak.failures < failures_of_a_bad_node && other.may_run(account) &&
           std::ranges::any_of(other.running, has_side_effects);
  });
}

bool Failures::has_untried_node(const Chunk& chunk, Among among, Duration now) const {
  return std::ranges::any_of(fleet_.nodes(), [&](const Node& node) {
    return node.usable(now) && node.may_run(*chunk.account) &&
           std::ranges::count(chunk.failed_on, &node) == 0 &&
           (among == Among::all_nodes || !is_suspect(node));
  });
}

bool Failures::needs_another_opinion(const Chunk& chunk, Duration now) const {
  if (!chunk.account->job.replicate) return false;
  if (chunk.failed_on.size() < 2) return has_untried_node(chunk, Among::all_nodes, now);
  // Two nodes that lack the same library must not be each other's witness.
  return std::ranges::none_of(chunk.failed_on, &Node::has_succeeded) &&
         has_untried_node(chunk, Among::unsuspected_nodes, now);
}

bool Failures::may_retry(const Chunk& chunk, const Node& node, Duration now) const {
  if (std::ranges::count(chunk.failed_on, &node) > 0) return !has_untried_node(chunk, Among::all_nodes, now);
  return !is_suspect(node) || !has_untried_node(chunk, Among::unsuspected_nodes, now);
}

}  // namespace troupe
