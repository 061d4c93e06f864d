#include "actors/coordinator/internal_jobs.hpp"

#include <algorithm>

namespace troupe {

bool InternalJob::admits(const std::string& node) const {
  return std::ranges::count(barred_nodes, node) == 0;
}

AttemptRecord InternalJob::in_history(AttemptRecord attempt) const {
  attempt.job = parent->id;
  attempt.samples_kept = 0;
  if (purpose == Purpose::check) attempt.copy = true;
  if (purpose == Purpose::round) attempt.range = {range.first / parts, range.end / parts};
  return attempt;
}

InternalJob& InternalJobs::open(const ReleasedJob& parent, const Digest& id, Range range) {
  if (free_indexes_.empty()) {
    free_indexes_.push_back(static_cast<std::uint32_t>(jobs_.size()));
    jobs_.emplace_back();
  }
  InternalJob& job = jobs_[free_indexes_.back()].emplace();
  job.index = free_indexes_.back();
  free_indexes_.pop_back();
  static_cast<Job&>(job) = parent;
  job.id = id;
  job.role = Role::helper;
  job.samples = range.end;
  job.deadline = {};
  job.seat = 0;
  job.experiment = parent.experiment;
  job.holds_up_another = true;
  job.settled = false;
  job.done.add({0, range.first});
  job.parent = &parent;
  job.range = range;
  return *(open_[id] = &job);
}

const InternalJob& InternalJobs::open_check(const ReleasedJob& parent, Range range,
                                            const std::optional<FileRef>& from,
                                            std::vector<std::string> barred_nodes) {
  Digest id = Digest::of_parts({"check", parent.id.hex(), std::to_string(range.first),
                                std::to_string(range.end), from ? from->hash.hex() : ""});
  for (const std::string& node : barred_nodes) id = Digest::of_parts({id.hex(), node});
  InternalJob& job = open(parent, id, range);
  job.purpose = InternalJob::Purpose::check;
  job.shape = Shape::whole;
  job.chunk_size = 0;
  job.state = from;
  job.barred_nodes = std::move(barred_nodes);
  return job;
}

const InternalJob& InternalJobs::open_round(const ReleasedJob& parent) {
  const std::uint64_t round = parent.done.count();
  InternalJob& job = open(parent, Digest::of_parts({"parts", parent.id.hex(), std::to_string(round)}),
                          {round * parent.parts, (round + 1) * parent.parts});
  job.purpose = InternalJob::Purpose::round;
  job.shape = Shape::divisible;
  job.cost_key = Digest::of_parts({"parts", parent.cost_key.hex(), std::to_string(parent.parts)});
  job.columns = nullptr;
  job.steps_per_sample = std::max(parent.steps_per_sample / parent.parts, 1U);
  job.state = parent.state;
  return job;
}

std::vector<InternalJob::Delivery> InternalJobs::close(const InternalJob& job) {
  const std::uint32_t index = job.index;
  std::vector<InternalJob::Delivery> deliveries = std::move(jobs_[index]->deliveries);
  open_.erase(job.id);
  jobs_[index].reset();
  free_indexes_.push_back(index);
  return deliveries;
}

const InternalJob* InternalJobs::find(const Digest& id) const {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : found->second;
}

void InternalJobs::accept(const JobState& job, const Result& result, const std::vector<Range>& parts,
                          const std::string& node) {
  InternalJob& own = *jobs_[job.index];
  for (const Range part : parts) {
    own.deliveries.push_back({node, result.output->slice(result.range, part), result.state});
    own.done.add(part);
    own.failed.remove(part);
  }
  settle_if_whole(own);
}

void InternalJobs::fail(const JobState& job, Range range) {
  InternalJob& own = *jobs_[job.index];
  for (const Range part : own.missing(range)) own.failed.add(part);
  settle_if_whole(own);
}

void InternalJobs::settle_if_whole(InternalJob& job) {
  if (job.settled || job.done.count() + job.failed.count() < job.samples) return;
  job.settled = true;
  events_.emplace_back(InternalJobEnded{job.id});
}

}  // namespace troupe
