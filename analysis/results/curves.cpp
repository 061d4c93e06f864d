#include "analysis/results/curves.hpp"

#include <algorithm>
#include <cmath>

#include "campaign/store/packed_rows.hpp"
#include "sim/estimates/moments.hpp"

namespace troupe {
namespace {

std::size_t column_of(const StoredJob& job, std::string_view name) {
  return std::ranges::find(*job.columns, name) - job.columns->begin();
}

/// Averages one metric of one repetition, window by window.
class WindowMeans {
 public:
  WindowMeans(Curve& curve, std::uint64_t window_episodes)
      : curve_(curve), window_episodes_(window_episodes) {}

  void add(std::uint64_t episodes, double value) {
    if (episodes > (window_ + 1) * window_episodes_) {
      close();
      window_ = (episodes - 1) / window_episodes_;
    }
    values_.add(value);
    last_episode_ = episodes;
  }

  void close() {
    if (values_.count() == 0) return;
    CurveWindow& window = curve_[window_];
    window.last_episode = std::max(window.last_episode, last_episode_);
    window.means.push_back(values_.mean());
    values_ = {};
  }

 private:
  Curve& curve_;
  std::uint64_t window_episodes_;
  std::uint64_t window_ = 0;
  std::uint64_t last_episode_ = 0;
  Moments values_;
};

}  // namespace

std::uint64_t episodes_played(StoreReader& store, const CellJobs& cell) {
  double played = 0;
  for (const StoredJob* job : cell.jobs) {
    const std::uint64_t rounds =
        job->finished ? job->samples : store.count_stored(job->id, {0, job->samples});
    const auto visit = [&](Range range, const Output& output) {
      const PackedRows rows{output, range, job->columns->size()};
      played = std::max(played, rows.at(range.count() - 1, column_of(*job, "episodes")));
    };
    if (rounds > 0) store.read(job->id, {rounds - 1, rounds}, visit);
    if (job->finished && played > 0) break;
  }
  return static_cast<std::uint64_t>(played);
}

std::vector<Curve> read_curves(StoreReader& store, const CellJobs& cell,
                               const std::vector<std::string>& metrics, std::uint64_t window_episodes,
                               std::uint64_t last_episode) {
  std::vector<Curve> curves(metrics.size());
  for (const StoredJob* job : cell.jobs) {
    const std::size_t episodes = column_of(*job, "episodes");
    std::vector<WindowMeans> means;
    means.reserve(curves.size());
    for (Curve& curve : curves) means.emplace_back(curve, window_episodes);
    store.read(*job, [&](Range range, const Output& output) {
      const PackedRows rows{output, range, job->columns->size()};
      for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
        const std::size_t column = column_of(*job, metrics[metric]);
        for (std::uint64_t row = 0; row < range.count() && column < job->columns->size(); ++row) {
          const double value = rows.at(row, column);
          const auto played = static_cast<std::uint64_t>(rows.at(row, episodes));
          if (std::isfinite(value) && played <= last_episode) means[metric].add(played, value);
        }
      }
    });
    for (WindowMeans& last : means) last.close();
  }
  return curves;
}

}  // namespace troupe
