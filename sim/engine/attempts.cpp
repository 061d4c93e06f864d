#include "sim/engine/attempts.hpp"

#include <fmt/core.h>

#include <utility>

#include "sim/base/text.hpp"
#include "sim/engine/outcome.hpp"

namespace troupe {
namespace {

/// Ends an episode in which spot VMs never last long enough.
constexpr std::uint32_t max_interruptions_of_task = 1000;
constexpr std::uint32_t max_drift_spans_of_vm = 100'000'000;

}  // namespace

Attempts::Attempts(const Scenario& scenario) : scenario_(scenario), cloud_(*scenario.cloud) {}

void Attempts::reset(const Luck& luck) {
  log_.clear();
  earlier_on_vm_.clear();
  tasks_.assign(scenario_.graph->size(), {});
  vms_.clear();
  failure_draws_ = luck.draws(Purpose::task_failure);
  drift_draws_ = luck.draws(Purpose::drift);
  failures_ = 0;
}

bool Attempts::open(TaskId task, VmId id, const Vm& vm, Duration now) {
  if (id >= vms_.size()) vms_.resize(id + 1);
  VmRecord& host = vms_[id];
  if (host.number != vm.number) host = {vm.number, none, {.end_us = to_microseconds(vm.launched)}};
  tasks_[task].latest = static_cast<std::uint32_t>(log_.size());
  earlier_on_vm_.push_back(std::exchange(host.latest, tasks_[task].latest));
  log_.push_back({task, vm.number, now});
  return failure_share(task) >= 1;
}

double Attempts::failure_share(TaskId task) const {
  if (cloud_.failure_probability == 0) return 1;
  // Given a failure, this is uniform from 0 to 1 again.
  return failure_draws_(task, turn(task)).uniform() / cloud_.failure_probability;
}

double Attempts::compute(TaskId task, VmId id, Duration now, double length_us) {
  TaskAttempt& attempt = log_[tasks_[task].latest];
  attempt.fetched = now;
  if (const double share = failure_share(task); share < 1) {
    attempt.fate = TaskAttempt::Fate::failed;
    length_us *= share;
  }
  return cloud_.drift_noise ? with_drift(vms_[id], to_microseconds(now), length_us) : length_us;
}

Attempts::DriftSpan Attempts::next_span(const DriftSpan& span, std::uint32_t vm_number) const {
  if (span.turn == max_drift_spans_of_vm) throw EpisodeFailure("a VM's speed drifted over 100 million times");
  const double hours = drift_draws_(vm_number, 2 * span.turn).exponential() / cloud_.drift_per_hour;
  return {span.turn + 1, cloud_.drift_noise(drift_draws_(vm_number, 2 * span.turn + 1)),
          span.end_us + hours * 3.6e9};
}

// A VM's spans depend on its number alone, so a task's end is known at its start and drift needs no events.
double Attempts::with_drift(VmRecord& vm, double now_us, double length_us) const {
  while (vm.span.end_us <= now_us) vm.span = next_span(vm.span, vm.number);
  double elapsed_us = 0;
  for (DriftSpan span = vm.span;; span = next_span(span, vm.number)) {
    const double capacity_us = (span.end_us - now_us - elapsed_us) * span.speed;
    if (length_us <= capacity_us) return elapsed_us + length_us / span.speed;
    length_us -= capacity_us;
    elapsed_us = span.end_us - now_us;
  }
}

bool Attempts::close(TaskId task, Duration now, bool interrupted) {
  TaskRecord& record = tasks_[task];
  TaskAttempt& attempt = log_[record.latest];
  attempt.end = now;
  if (interrupted) {
    attempt.fate = TaskAttempt::Fate::interrupted;
    attempt.fetched = std::min(attempt.fetched, now);
  }
  if (attempt.fate == TaskAttempt::Fate::done) return true;

  ++record.turn;
  record.failures += !interrupted;
  failures_ += !interrupted;
  const auto name = [&] { return printable(scenario_.graph->workflow->task_names[task]); };
  if (record.failures > cloud_.retries) {
    const std::string cause =
        fmt::format("task '{}' failed on every try; the cloud's 'retries' is {}", name(), cloud_.retries);
    if (record.turn == record.failures) throw UnavoidableFailure(cause);
    throw EpisodeFailure(cause);
  }
  if (record.turn - record.failures >= max_interruptions_of_task) {
    throw EpisodeFailure(fmt::format("task '{}' lost its spot VM {} times; it needs a VM that lasts longer",
                                     name(), max_interruptions_of_task));
  }
  return false;
}

void Attempts::list_open(VmId id, std::vector<TaskId>& tasks) const {
  for (std::uint32_t at = vms_[id].latest; at != none; at = earlier_on_vm_[at]) {
    if (log_[at].end == never) tasks.push_back(log_[at].task);
  }
}

}  // namespace troupe
