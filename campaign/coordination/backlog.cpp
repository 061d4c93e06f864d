#include "campaign/coordination/backlog.hpp"

#include <algorithm>

namespace troupe {
namespace {

std::uint64_t units_of(const Account& account, std::uint64_t samples) {
  constexpr std::uint64_t plenty = 1'000'000'000;
  if (account.shape() == Shape::sequential) return std::min<std::uint64_t>(samples, 1);
  const std::uint64_t size = account.job.grid_step();
  return std::min((samples + size - 1) / size, plenty) * account.job.recipe->cores;
}

}  // namespace

Backlog::Shelf& Backlog::shelf(const Account& account) {
  if (shelves_.size() <= account.index) shelves_.resize(account.index + 1);
  Shelf& found = shelves_[account.index];
  if (!found.group) {
    // Sums are kept for each experiment, so a group stays within one.
    found.group = &groups_[{account.job.cost_key.high, account.job.cost_key.low + account.experiment}];
    if (found.group->steps_per_sample == 0) found.group->steps_per_sample = account.job.steps_per_sample;
  }
  return found;
}

void Backlog::count_group(const Account& account, double sign) {
  const Group& group = *shelf(account).group;
  const auto count = [&](Amount& amount, double samples) {
    if (group.cost.measured()) {
      amount.measured_s += sign * samples * group.cost.sample_s();
    } else {
      amount.unmeasured_steps += sign * samples * group.steps_per_sample;
    }
  };
  count(experiments_[account.experiment].waiting, group.waiting);
  count(experiments_[account.experiment].assigned, group.assigned);
}

void Backlog::change(Account& account, const std::function<void(Shelf&)>& edit) {
  Shelf& held = shelf(account);
  const Needs needs{account.errand != nullptr, account.job.recipe->cores, account.job.recipe->memory_bytes,
                    account.job.seat};
  const auto turn = [&] {
    if (account.errand) return Turn{-1, 0, 0, account.index};
    if (account.job.has_deadline())
      return Turn{0, held.probes_out, held.waiting.front().first, account.index};
    return Turn{account.shape() == Shape::sequential ? 1 : 2, held.probes_out, 0, account.index};
  };
  const std::uint64_t before = held.waiting.count();
  auto& queue = queues_[needs];
  if (before > 0) queue.erase(turn());
  edit(held);
  const std::uint64_t after = held.waiting.count();
  if (after > 0) queue.emplace(turn(), &account);
  if (queue.empty()) queues_.erase(needs);

  units_ += units_of(account, after) - units_of(account, before);
  if (account.job.has_deadline()) return;
  const double added = static_cast<double>(after) - static_cast<double>(before);
  count_group(account, -1);
  held.group->waiting += added;
  held.group->assigned += std::max(-added, 0.0);
  count_group(account, 1);
}

void Backlog::add(Account& account, Range range) {
  grown_ = true;
  change(account, [&](Shelf& held) {
    held.waiting.add(range);
    held.probes_out = 0;
  });
}

void Backlog::remove(Account& account, Range range) {
  if (waiting(account).count_in(range) == 0) return;
  change(account, [&](Shelf& held) {
    held.waiting.remove(range);
    if (account.is_adaptive() && !held.group->cost.measured()) ++held.probes_out;
  });
}

Account* Backlog::next(const std::function<bool(const Account&)>& suits) const {
  const std::pair<const Turn, Account*>* best = nullptr;
  for (const auto& [needs, queue] : queues_) {
    const auto& first = *queue.begin();
    if ((!best || first.first < best->first) && suits(*first.second)) best = &first;
  }
  return best ? best->second : nullptr;
}

double Backlog::sample_s(const Account& account) {
  const CostModel& model = cost(account);
  const double alike_s = experiments_[account.experiment].last_step_s * account.job.steps_per_sample;
  return model.measured() || (model.known() && model.sample_s() < alike_s) ? model.sample_s() : alike_s;
}

void Backlog::measure(Account& account, const std::function<void(CostModel&)>& add_measurement) {
  if (shelf(account).probes_out > 0) change(account, [](Shelf& held) { held.probes_out = 0; });
  CostModel& model = shelf(account).group->cost;
  count_group(account, -1);
  add_measurement(model);
  count_group(account, 1);

  ExperimentWork& work = experiments_[account.experiment];
  if (!model.known() || (!model.measured() && yardstick(account))) return;
  if (!account.errand) work.last_timed = &account;
  work.last_step_s = model.sample_s() / account.job.steps_per_sample;
}

Account* Backlog::yardstick(const Account& account) {
  Account* last = experiments_[account.experiment].last_timed;
  return last && cost(*last).measured() ? last : nullptr;
}

void Backlog::guess_cost(const Account& account) {
  if (const Account* last = experiments_[account.experiment].last_timed)
    shelf(account).group->cost.guess_from(cost(*last));
}

double Backlog::unassigned_work() const {
  double work = 0;
  for (const ExperimentWork& each : experiments_) {
    work += each.waiting.measured_s + each.waiting.unmeasured_steps * each.last_step_s;
  }
  return std::max(work, 0.0);
}

double Backlog::assigned_work() const {
  double work = 0;
  for (const ExperimentWork& each : experiments_) {
    work += each.assigned.measured_s + each.assigned.unmeasured_steps * each.last_step_s;
  }
  return std::max(work, 0.0);
}

}  // namespace troupe
