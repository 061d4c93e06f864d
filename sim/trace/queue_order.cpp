#include "sim/trace/queue_order.hpp"

#include <cmath>
// Boost 1.74 calls sqrt here without including <cmath>.
#include <boost/math/statistics/bivariate_statistics.hpp>

namespace troupe {
namespace {

using boost::math::statistics::correlation_coefficient;

/// In standard deviations of Fisher's z. Chance gets this far once in 30,000 tries.
constexpr double least_significance = 4;
/// One more parent must leave at most this share of what the others left unexplained.
constexpr double most_left_unexplained = 0.6;

/// For each sighting, how many of its run came to `moment` before it.
PerTaskLists<float> places_at(const History& history, Duration Timing::* moment) {
  std::vector<std::vector<Duration>> runs(history.run_count);
  for (const Sighting& seen : history.sightings.items) runs[seen.run].push_back(seen.timing.*moment);
  for (std::vector<Duration>& times : runs) std::ranges::sort(times);
  PerTaskLists<float> places{history.sightings.offsets};
  for (const auto& [run, timing] : history.sightings.items) {
    places.items.push_back(
        static_cast<float>(std::ranges::lower_bound(runs[run], timing.*moment) - runs[run].begin()));
  }
  return places;
}

}  // namespace

QueueOrder::QueueOrder(const History& history)
    : run_count_(history.run_count),
      starts_(places_at(history, &Timing::ready)),
      ends_(places_at(history, &Timing::end)) {}

std::vector<TaskId> QueueOrder::foretell(TaskId child, std::span<const TaskId> candidates) {
  const std::vector<double> starts{starts_[child].begin(), starts_[child].end()};
  // A place that never changes tells nothing.
  if (!is_in_every_run(child) || std::ranges::min(starts) == std::ranges::max(starts)) return {};
  std::vector<TaskId> parents;
  std::vector<double> releases(run_count_);
  std::vector<double> tried(run_count_);
  const auto releases_with = [&](TaskId parent) -> const std::vector<double>& {
    for (std::uint32_t run = 0; run < run_count_; ++run)
      tried[run] = std::max<double>(releases[run], ends_[parent][run]);
    return tried;
  };
  double fit = 0;
  while (true) {
    std::pair<double, TaskId> best{};
    for (const TaskId task : candidates) {
      if (is_in_every_run(task))
        best = std::max(best, {correlation_coefficient(starts, releases_with(task)), task});
    }
    if (best.first <= fit || (!parents.empty() && 1 - best.first > most_left_unexplained * (1 - fit))) break;
    fit = best.first;
    releases = releases_with(parents.emplace_back(best.second));
  }
  if (fit < std::tanh(least_significance / std::sqrt(run_count_ - 3))) return {};
  check_order(child, std::move(releases));
  return parents;
}

void QueueOrder::check_order(TaskId child, std::vector<double> releases) {
  for (std::size_t run = 0; run < previous_releases_.size(); ++run) {
    const double agreement =
        (starts_[child][run] - starts_[previous_child_][run]) * (releases[run] - previous_releases_[run]);
    pairs_in_order_ += agreement > 0 ? 1 : 0;
    pairs_out_of_order_ += agreement < 0 ? 1 : 0;
  }
  previous_child_ = child;
  previous_releases_ = std::move(releases);
}

}  // namespace troupe
