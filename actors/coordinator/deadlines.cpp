#include "actors/coordinator/deadlines.hpp"

#include <algorithm>

namespace troupe {

void Deadlines::add(const ReleasedJob& job) {
  if (!job.has_deadline()) return;
  Clock& clock = clocks_[job.experiment];
  clock.used_before = used_before_[plan_.experiments[job.experiment].name];
  clock.longest = std::max(clock.longest, job.deadline);
  clock.open.emplace(std::pair{job.deadline, job.index}, &job);
}

std::vector<const ReleasedJob*> Deadlines::take_expired(Duration now) {
  std::vector<const ReleasedJob*> expired;
  for (auto& [experiment, clock] : clocks_) {
    while (!clock.open.empty() && clock.open.begin()->first.first <= clock.used_before + now) {
      expired.push_back(clock.open.begin()->second);
      clock.open.erase(clock.open.begin());
    }
  }
  return expired;
}

void Deadlines::measure(const Backlog& backlog, double running_work, Duration now) {
  if (now < measure_at_) return;
  jobs_ = 0;
  all_jobs_sample_s_ = 0;
  work_done_ = -running_work;
  for (auto& [experiment, clock] : clocks_) {
    std::erase_if(clock.open, [](const auto& entry) { return entry.second->settled; });
    jobs_ += clock.open.size();
    for (const auto& [deadline, job] : clock.open) {
      const double sample_s = backlog.sample_s(*job) * job->recipe->cores;
      all_jobs_sample_s_ += sample_s;
      work_done_ += sample_s * static_cast<double>(job->samples - backlog.waiting(*job).count());
    }
  }
  measure_at_ = now + std::chrono::microseconds{10} * jobs_;
}

Duration Deadlines::time_left(const JobState& job, Duration now) const {
  return job.deadline - clocks_.at(job.experiment).used_before - now;
}

double Deadlines::share(double sample_s) const {
  if (all_jobs_sample_s_ == 0) return 1 / std::max(static_cast<double>(jobs_), 1.0);
  return std::min(sample_s / all_jobs_sample_s_, 1.0);
}

double Deadlines::samples_after(double work) const {
  return all_jobs_sample_s_ > 0 ? (std::max(work_done_, 0.0) + work) / all_jobs_sample_s_ : 0;
}

std::optional<Duration> Deadlines::longest_left(Duration now) const {
  std::optional<Duration> longest;
  for (const auto& [experiment, clock] : clocks_) {
    if (!clock.open.empty())
      longest = std::max(longest.value_or(Duration{}), clock.longest - clock.used_before - now);
  }
  return longest;
}

std::vector<Status::DeadlineClock> Deadlines::clocks(Duration now) const {
  std::map<std::string, Duration> used = used_before_;
  for (const auto& [experiment, clock] : clocks_) {
    used[plan_.experiments[experiment].name] =
        std::max(clock.used_before, std::min(clock.used_before + now, clock.longest));
  }
  std::vector<Status::DeadlineClock> all;
  all.reserve(used.size());
  for (const auto& [name, time] : used) all.push_back({name, time});
  return all;
}

}  // namespace troupe
