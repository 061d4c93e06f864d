// What the ledger does for dispatch's own needs: errands, checks, and results that turn out to be wrong.

#include <set>
#include <utility>

#include "campaign/coordination/ledger.hpp"

namespace troupe {

Account& Ledger::open_errand(Job job, Errand errand, std::optional<FileRef> state) {
  if (closed_errands_.empty()) closed_errands_.push_back(&add_account());
  Account& account = *closed_errands_.back();
  closed_errands_.pop_back();
  job.role = Role::helper;
  job.samples = errand.range.end;
  job.deadline = {};
  job.seat = 0;
  account.job = std::move(job);
  account.experiment = errand.parent->experiment;
  account.state = std::move(state);
  account.done.add({0, errand.range.first});
  account.errand = std::make_unique<Errand>(std::move(errand));
  account.settled = false;
  by_id_[account.job.id] = &account;
  return account;
}

void Ledger::close_errand(Account& account) {
  by_id_.erase(account.job.id);
  std::erase(ended_errands_, &account);
  account = {.index = account.index, .settled = true};
  closed_errands_.push_back(&account);
}

void Ledger::close_check(const Digest& job) {
  if (--open_checks_.at(job) > 0) return;
  open_checks_.erase(job);
  if (Account* account = find(job)) settle_if_whole(*account);
}

void Ledger::revoke_stored(JobProgress& progress, Batch::JobRange revoked) {
  Batch& batch = journal_.batch();
  if (std::exchange(progress.state, std::nullopt)) {
    revoked.range = {0, max_samples};
    std::erase_if(batch.states, [&](const Batch::State& state) { return state.job == revoked.job; });
  }
  // The store revokes before it adds, so results in this same batch are dropped here.
  std::erase_if(batch.results, [&](const Batch::Result& result) {
    if (result.job != revoked.job || result.range.end <= revoked.range.first ||
        result.range.first >= revoked.range.end)
      return false;
    for (const Batch::Upload upload : result.uploads) io_.discard_upload(upload);
    return true;
  });
  progress.done.remove(revoked.range);
  batch.revoked.push_back(revoked);
}

void Ledger::give_up_from(Account& account, std::uint64_t first) {
  const Range rest{first, max_samples};
  account.given_up = true;
  update(account, [&] { revoke_stored(account, {account.job.id, rest}); });
  clear_failure(account, rest);
  account.changed_in = journal_.batch_number();
}

std::vector<Account*> Ledger::revoke(const std::vector<Batch::JobRange>& results) {
  std::set<std::uint32_t> shaken;
  for (const Batch::JobRange& revoked : results) {
    if (Account* account = find(revoked.job)) {
      update(*account, [&] { revoke_stored(*account, revoked); });
      account->changed_in = journal_.batch_number();
      shaken.insert(account->experiment);
    } else {
      revoke_stored(progress_[revoked.job], revoked);
    }
  }
  if (shaken.empty()) return {};

  // Storing the plan again unlists every job.
  journal_.batch().plan = plan_;
  journal_.batch().jobs.clear();
  std::vector<Account*> withdrawn;
  for (Account& account : accounts_) {
    if (!account.listed) continue;
    if (!shaken.contains(account.experiment)) {
      list(account);
      continue;
    }
    update(account, [&] { account.job.samples = 0; });
    account.settled = true;
    account.listed = false;
    withdrawn.push_back(&account);
  }
  for (const std::uint32_t experiment : shaken) {
    open_jobs_ -= std::exchange(experiments_[experiment].open_jobs, 0);
    start_workload(experiment);
  }
  return withdrawn;
}

}  // namespace troupe
