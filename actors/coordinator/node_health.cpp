#include "actors/coordinator/node_health.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

namespace troupe {
namespace {

constexpr std::uint32_t failures_of_a_bad_node = 3;
/// A node is set aside for failures with side effects once a healthy one would fail so often by this chance.
constexpr double chance_of_a_false_blame = 1e-6;

}  // namespace

bool NodeHealth::on_failed(const Node& node, const JobState& job, const Result::Failed& failed,
                           Duration now) {
  History& record = records_[node];
  ++record.failures_in_a_row;
  record.last_failure = failed.cause;
  if (!job.replicate && add_to_streak(record.streak) && leases_.load(node).running.empty())
    events_.emplace_back(
        NodeProvedBad{&node, "its samples keep failing while others succeed: " + failed.cause});

  const bool lacks_program = failed.at == FailedAt::start || (failed.at == FailedAt::lookup && job.replicate);
  if (!lacks_program || record.experiments_run.contains(job.experiment) || !may_more_nodes_come())
    return false;
  experiments_lacking_.insert(job.experiment);
  if (record.experiments_lacking.insert(job.experiment).second && awaits_another_node(job, now)) {
    spdlog::warn("experiment '{}' waits for another node, as {} cannot run it: {}",
                 plan_.experiments[job.experiment].name, node.name, failed.cause);
  }
  return true;
}

bool NodeHealth::add_to_streak(Streak& streak) const {
  if (++streak.failures > failures_of_a_bad_node && successes_ >= streak.trial_at) ++streak.trials;
  streak.trial_at = successes_ + (std::uint64_t{1} << std::min(streak.trials, 40U));
  const double usual_share =
      static_cast<double>(excused_failures_ + 1) / static_cast<double>(excused_failures_ + successes_ + 2);
  return streak.trials >= failures_of_a_bad_node &&
         std::pow(usual_share, failures_of_a_bad_node + streak.trials) < chance_of_a_false_blame;
}

void NodeHealth::on_succeeded(const Node& node, const JobState& job) {
  History& record = records_[node];
  record.failures_in_a_row = record.failures_disproved = 0;
  record.experiments_run.insert(job.experiment);
  record.experiments_lacking.erase(job.experiment);
  if (job.replicate) return;
  ++successes_;
  excused_failures_ += std::exchange(record.streak, {}).failures;
}

void NodeHealth::on_sample_proved_good(const Chunk& chunk, const Node& winner) {
  for (const Node* node : chunk.failed_on) {
    History& record = records_[*node];
    if (node == &winner || record.failures_in_a_row == 0) continue;
    if (++record.failures_disproved >= failures_of_a_bad_node && node->state == Node::State::active)
      events_.emplace_back(
          NodeProvedBad{node, "samples fail on it that succeed elsewhere: " + record.last_failure});
  }
}

void NodeHealth::on_sample_proved_bad(const Chunk& chunk) {
  for (const Node* node : chunk.failed_on)
    records_[*node].failures_in_a_row = records_[*node].failures_disproved = 0;
}

bool NodeHealth::on_probation(const Node& node, Duration now) const {
  const auto keeps_failing = [&](const Node& each) {
    return records_[each].failures_in_a_row >= failures_of_a_bad_node;
  };
  // Only while a healthy node is at work, so that probation can never stall the campaign.
  return keeps_failing(node) && std::ranges::any_of(fleet_.nodes(), [&](const Node& other) {
           return other.usable(now) && !keeps_failing(other) && !leases_.load(other).running.empty();
         });
}

bool NodeHealth::holds_back(const Node& node, const JobState& job, Duration now) const {
  const History& record = records_[node];
  if (job.replicate || record.streak.failures < failures_of_a_bad_node) return false;
  // A node that has never succeeded risks one sample at a time.
  const bool may_try = !record.experiments_run.empty() || leases_.load(node).running.empty();
  if (successes_ >= record.streak.trial_at && may_try) return false;
  const auto has_side_effects = [](const Lease* lease) { return !lease->chunk->job->replicate; };
  return std::ranges::any_of(fleet_.nodes(), [&](const Node& other) {
    return other.usable(now) && records_[other].streak.failures < failures_of_a_bad_node &&
           other.may_run(job) && std::ranges::any_of(leases_.load(other).running, has_side_effects);
  });
}

bool NodeHealth::awaits_another_node(const JobState& job, Duration now) const {
  return experiments_lacking_.contains(job.experiment) && may_more_nodes_come() &&
         std::ranges::none_of(fleet_.nodes(), [&](const Node& node) {
           return node.usable(now) && node.may_run(job) &&
                  !records_[node].experiments_lacking.contains(job.experiment);
         });
}

bool NodeHealth::has_untried_node(const Chunk& chunk, Among among, Duration now) const {
  return std::ranges::any_of(fleet_.nodes(), [&](const Node& node) {
    return node.usable(now) && node.may_run(*chunk.job) && std::ranges::count(chunk.failed_on, &node) == 0 &&
           (among == Among::all_nodes || !records_[node].is_suspect());
  });
}

bool NodeHealth::needs_another_opinion(const Chunk& chunk, Duration now) const {
  if (!chunk.job->replicate) return false;
  if (chunk.failed_on.size() < 2) return has_untried_node(chunk, Among::all_nodes, now);
  // Two nodes that lack the same library must not be each other's witness.
  const auto has_succeeded = [&](const Node* node) { return !records_[*node].experiments_run.empty(); };
  return std::ranges::none_of(chunk.failed_on, has_succeeded) &&
         has_untried_node(chunk, Among::unsuspected_nodes, now);
}

bool NodeHealth::may_retry(const Chunk& chunk, const Node& node, Duration now) const {
  const History& record = records_[node];
  if (std::ranges::count(chunk.failed_on, &node) == 0)
    return !record.is_suspect() || !has_untried_node(chunk, Among::unsuspected_nodes, now);
  // An excused failure uses up no try, so the same node would fail it for ever.
  if (record.experiments_lacking.contains(chunk.job->experiment) && may_more_nodes_come()) return false;
  return !has_untried_node(chunk, Among::all_nodes, now);
}

}  // namespace troupe
