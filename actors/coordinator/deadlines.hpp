#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/coordinator/backlog.hpp"
#include "campaign/store/status.hpp"

namespace troupe {

/// The clocks of experiments that have a deadline. They count running time, over all runs.
class Deadlines {
 public:
  /// `used_before` goes by the experiment's name.
  Deadlines(const CampaignPlan& plan, std::map<std::string, Duration> used_before)
      : plan_(plan), used_before_(std::move(used_before)) {}

  void add(const ReleasedJob& job);
  /// The jobs whose time is up, each once.
  std::vector<const ReleasedJob*> take_expired(Duration now);
  /// Adds up again what the jobs cost. `running_work` is what is left of the chunks that are out.
  void measure(const Backlog& backlog, double running_work, Duration now);

  Duration time_left(const JobState& job, Duration now) const;
  /// The share of the time left that goes to a job with such samples, as cells get equal numbers of samples.
  double share(double sample_s) const;

  /// How many samples each job will have if the fleet does so much more work, in seconds at speed 1.
  double samples_after(double work) const;
  /// The longest time left, while any deadline is open.
  std::optional<Duration> longest_left(Duration now) const;
  std::vector<Status::DeadlineClock> clocks(Duration now) const;

 private:
  struct Clock {
    Duration used_before{};
    Duration longest{};
    std::map<std::pair<Duration, std::uint32_t>, const ReleasedJob*> open;  ///< By deadline and index.
  };

  const CampaignPlan& plan_;
  std::map<std::string, Duration> used_before_;
  std::map<std::uint32_t, Clock> clocks_;
  Duration measure_at_{};

  // Of the open jobs, as last measured.
  std::size_t jobs_ = 0;
  double all_jobs_sample_s_ = 0;  ///< One more sample of each.
  double work_done_ = 0;
};

}  // namespace troupe
