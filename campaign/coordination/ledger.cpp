#include "campaign/coordination/ledger.hpp"

#include <algorithm>
#include <utility>

#include "campaign/store/output_files.hpp"

namespace troupe {
namespace {

std::uint64_t count_below(const RangeSet& set, std::uint64_t end) {
  return set.count() - set.count_in({end, std::numeric_limits<std::uint64_t>::max()});
}

Ledger::Tally tally_of(const Account& account) {
  const Job& job = account.job;
  const std::uint64_t done = count_below(account.done, job.samples);
  const std::uint64_t failed = count_below(account.failed, job.samples);
  // Nobody knows how many samples fit a deadline until it has passed.
  const std::uint64_t total = job.has_deadline() && !account.settled ? done + failed : job.samples;
  const bool counts = job.role == Role::result;
  return {.samples_done = counts ? done : 0,
          .samples_failed = failed,
          .samples_total = counts ? total : 0,
          .steps_done = (done + failed) * job.steps_per_sample,
          .steps_total = total * job.steps_per_sample};
}

void add(Ledger::Tally& sum, const Ledger::Tally& added, const Ledger::Tally& removed = {}) {
  sum.samples_done += added.samples_done - removed.samples_done;
  sum.samples_failed += added.samples_failed - removed.samples_failed;
  sum.samples_total += added.samples_total - removed.samples_total;
  sum.steps_done += added.steps_done - removed.steps_done;
  sum.steps_total += added.steps_total - removed.steps_total;
}

bool is_inside(Range inner, Range outer) {
  return !inner.empty() && inner.first >= outer.first && inner.end <= outer.end;
}

}  // namespace

bool Account::fits_grid(Range range) const {
  if (errand) return range == errand->range;
  const std::uint64_t size = job.chunk_size;
  return size == 0 || (range.first % size == 0 && range.end == std::min(range.first + size, job.samples));
}

std::vector<Range> Account::missing(Range range) const {
  std::vector<Range> all;
  for (const Range undone : done.gaps({range.first, std::min(range.end, job.samples)})) {
    for (const Range gap : failed.gaps(undone)) all.push_back(gap);
  }
  return all;
}

class Ledger::ExperimentBoard : public Board {
 public:
  ExperimentBoard(Ledger& ledger, std::uint32_t experiment) : ledger_(ledger), experiment_(experiment) {}

  void release(Job job) override { ledger_.release(experiment_, std::move(job)); }

  void read(const Job& job, Range range, const std::function<void(Range, const Output&)>& visit) override {
    if (ledger_.find(job.id)->done.count_in(range) > 0) ledger_.io_.read(job.id, range, visit);
  }

  FileRef state(const Job& job) override { return ledger_.find(job.id)->state.value(); }

  FileRef keep(std::string name, std::string bytes) override {
    FileRef file{std::move(name), Digest::of(bytes), bytes.size()};
    const auto& kept =
        ledger_.journal_.batch().kept.emplace_back(std::make_shared<const std::string>(std::move(bytes)));
    ledger_.journal_.hold(file.hash, kept);
    return file;
  }

 private:
  Ledger& ledger_;
  std::uint32_t experiment_;
};

Ledger::Ledger(std::shared_ptr<const Plan> plan, std::vector<Workload*> workloads, Progress progress,
               Journal& journal, CoordinatorIo& io)
    : plan_(std::move(plan)), progress_(std::move(progress)), journal_(journal), io_(io) {
  for (std::uint32_t position = 0; position < workloads.size(); ++position) {
    experiments_.push_back({workloads[position], std::make_unique<ExperimentBoard>(*this, position),
                            workloads[position]->totals(plan_->experiments[position].cells)});
  }
}

Ledger::~Ledger() = default;

void Ledger::start() {
  journal_.batch().plan = plan_;
  for (std::size_t position = 0; position < experiments_.size(); ++position) start_workload(position);
}

void Ledger::start_workload(std::size_t experiment) {
  ExperimentBook& book = experiments_[experiment];
  ++book.starts;
  telling_ = true;  // A workload hears of no finished job in the middle of one of its own calls.
  book.workload->start(plan_->experiments[experiment].cells, *book.board);
  telling_ = false;
  tell_workloads();
}

Account* Ledger::find(const Digest& job) {
  const auto found = by_id_.find(job);
  return found == by_id_.end() ? nullptr : found->second;
}

std::vector<Account*> Ledger::take_released() { return std::exchange(released_, {}); }

Account& Ledger::add_account() {
  Account& account = accounts_.emplace_back();
  account.index = static_cast<std::uint32_t>(accounts_.size() - 1);
  return account;
}

void Ledger::update(Account& account, const std::function<void()>& change) {
  const Tally before = tally_of(account);
  change();
  ExperimentBook& book = experiments_[account.experiment];
  add(book.released, tally_of(account), before);
  if (!account.done.empty()) book.has_results = true;
}

void Ledger::release(std::uint32_t experiment, Job job) {
  Account*& account = by_id_[job.id];
  if (!account) {
    account = &add_account();
    if (auto stored = progress_.extract(job.id))
      static_cast<JobProgress&>(*account) = std::move(stored.mapped());
    account->experiment = experiment;
    account->settled = true;
  }
  if (account->settled) {
    ++open_jobs_;
    ++experiments_[experiment].open_jobs;
  }
  update(*account, [&] {
    account->job = std::move(job);
    account->settled = false;
    account->listed = true;
  });
  revoke_off_grid(*account);
  account->on_hold = !account->job.replicate && !account->failed.empty();
  settle_if_whole(*account);
  if (account->settled) return;
  list(*account);
  released_.push_back(account);
}

// A job's last chunk may be short. With another number of samples, it is another chunk.
void Ledger::revoke_off_grid(Account& account) {
  const std::uint64_t size = account.job.chunk_size;
  const std::uint64_t samples = account.job.samples;
  const auto revoke = [&](Range chunk) {
    journal_.batch().revoked.push_back({account.job.id, chunk});
    clear_failure(account, chunk);
    update(account, [&] { account.done.remove(chunk); });
  };
  if (account.job.allowed_end && samples > 0 && account.done.contains({samples - 1, samples + 1})) {
    Range last;  // Only an adaptive chunk's records tell where it ends.
    io_.read(account.job.id, {0, samples}, [&](Range /*range*/, const Output& output) {
      for (const Record& record : output.records) {
        if (record.kind == Record::Kind::standard_output) last = record.range;
      }
    });
    if (last.end > samples) revoke(last);
  }
  if (size == 0) return;
  std::vector<std::uint64_t> ragged;
  for (const RangeSet* held : {&account.done, &account.failed}) {
    for (const Range gap : held->gaps({0, samples})) ragged.push_back(gap.first);
    if (held->contains({samples, samples + 1})) ragged.push_back(samples);
  }
  for (const std::uint64_t end : ragged) {
    if (end % size != 0) revoke({end - end % size, end - end % size + size});
  }
}

void Ledger::list(const Account& account) {
  const Job& job = account.job;
  journal_.batch().jobs.push_back({job.id, account.experiment, job.cell, job.order, job.role, job.labels,
                                   job.columns, job.recipe, job.samples, account.settled});
}

void Ledger::settle_if_whole(Account& account) {
  const std::uint64_t samples = account.job.samples;
  if (account.settled || (account.on_hold && !account.failed.empty()) ||
      open_checks_.contains(account.job.id))
    return;
  if (count_below(account.done, samples) + count_below(account.failed, samples) < samples) return;
  if (account.errand) {
    account.settled = true;
    return ended_errands_.push_back(&account);
  }
  update(account, [&] { account.settled = true; });
  list(account);
  const auto tell = [this, &account, starts = experiments_[account.experiment].starts] {
    if (starts != experiments_[account.experiment].starts) return;
    to_tell_.push_back(&account);
    tell_workloads();
  };
  journal_.is_durable(account.changed_in) ? tell() : journal_.when_durable(tell);
}

void Ledger::tell_workloads() {
  if (std::exchange(telling_, true)) return;
  for (; !to_tell_.empty(); to_tell_.pop_front()) {
    const Account& account = *to_tell_.front();
    ExperimentBook& book = experiments_[account.experiment];
    const Job job = account.job;  // The workload may release it again.
    book.workload->on_finished(job, count_below(account.failed, job.samples), *book.board);
    --open_jobs_;
    --book.open_jobs;
  }
  telling_ = false;
}

std::optional<std::string> Ledger::find_fault(const Account& account, const Result& result) {
  const Range range = result.range;
  if (range.first > range.end || range.end > max_samples) return "its range is impossible";
  static const Output nothing;
  const Output& output = result.output ? *result.output : nothing;
  const std::size_t columns = account.job.columns ? account.job.columns->size() : 0;
  if (output.packed.size() != range.count() * columns * sizeof(double))
    return "its rows do not match its range";
  if (!range.empty() && !result.output) return "it has no output";
  if (!range.empty() && account.shape() == Shape::sequential && !result.state) return "it has no state";
  for (const Record& record : output.records) {
    if (!is_inside(record.range, range)) return "a record lies outside its range";
  }
  for (const OutputFile& written : output.files) {
    if (!is_inside(written.range, range)) return "a file lies outside its range";
    if (!is_contained_name(written.file.path())) return "a file's name leads outside its folder";
  }
  if (result.failed && !std::ranges::all_of(result.failed->files, is_contained_name, &FileRef::path))
    return "a file's name leads outside its folder";
  return std::nullopt;
}

std::vector<Range> Ledger::wanted(const Account& account, const Result& result) {
  const Range range = result.range;
  if (account.settled || account.given_up || range.empty() || range.first >= account.job.samples) return {};
  std::vector<Range> parts = account.done.gaps({range.first, std::min(range.end, account.job.samples)});
  bool fits = true;
  if (account.shape() == Shape::whole) {
    fits = parts == std::vector{range} && account.fits_grid(range);
  } else if (account.shape() == Shape::sequential) {
    const bool follows = result.from == (account.state ? account.state->hash : Digest{});
    fits = parts == std::vector{Range{account.done.count(), range.end}} &&
           (follows || range.first < account.done.count());
  }
  return fits ? parts : std::vector<Range>{};
}

void Ledger::accept(Account& account, const Result& result, const std::vector<Range>& parts,
                    const std::string& node, const std::vector<Batch::Upload>& uploads) {
  if (account.errand) {
    for (const Range part : parts) {
      account.errand->deliveries.push_back({node, result.output->slice(result.range, part), result.state});
      account.done.add(part);
      account.failed.remove(part);
    }
    for (const Batch::Upload upload : uploads) io_.discard_upload(upload);
    return settle_if_whole(account);
  }
  for (const Range part : parts) store_part(account, result, part, node, uploads);
  for (std::size_t file = 0; file < uploads.size(); ++file) {
    const Range owner = result.output->files[file].range;
    const auto holds_owner = [&](Range part) { return owner.first >= part.first && owner.first < part.end; };
    if (std::ranges::none_of(parts, holds_owner)) io_.discard_upload(uploads[file]);
  }
  if (parts.empty()) return;

  if (account.shape() == Shape::sequential) {
    account.state = FileRef{"state", Digest::of(*result.state), result.state->size()};
    journal_.batch().states.push_back({account.job.id, result.range.end, result.state});
    journal_.hold(account.state->hash, result.state);
  }
  std::erase_if(account.checkpoints, [&](const auto& checkpoint) {
    const bool obsolete = account.done.contains({checkpoint.first, checkpoint.first + 1});
    if (obsolete) journal_.batch().checkpoints.push_back({account.job.id, checkpoint.first});
    return obsolete;
  });
  settle_if_whole(account);
}

void Ledger::store_part(Account& account, const Result& result, Range part, const std::string& node,
                        const std::vector<Batch::Upload>& uploads) {
  Batch::Result stored{account.job.id, part, node, result.output};
  if (part != result.range)
    stored.output = std::make_shared<const Output>(result.output->slice(result.range, part));
  for (std::size_t file = 0; file < uploads.size(); ++file) {
    const std::uint64_t owner = result.output->files[file].range.first;
    if (owner >= part.first && owner < part.end) stored.uploads.push_back(uploads[file]);
  }
  if (!stored.uploads.empty()) {
    const PlannedExperiment& experiment = plan_->experiments[account.experiment];
    stored.cell_folder = cell_folder_name(experiment.name, experiment.cells[account.job.cell]);
    stored.range_folder = account.job.output_folder;
  }
  journal_.batch().results.push_back(std::move(stored));
  if (!account.job.replicate || account.failed.count_in(part) > 0) clear_failure(account, part);
  update(account, [&] { account.done.add(part); });
  account.changed_in = journal_.batch_number();
}

void Ledger::save_checkpoint(Account& account, const Result::Checkpoint& checkpoint, Batch::Upload upload) {
  if (account.errand || account.done.contains({checkpoint.first, checkpoint.first + 1}))
    return io_.discard_upload(upload);
  // Until the file is durable, the one before it is all that a node could fetch.
  journal_.batch().checkpoints.push_back({account.job.id, checkpoint.first, checkpoint.file, upload});
  account.checkpointed_in = journal_.batch_number();
  account.checkpoints.try_emplace(checkpoint.first, checkpoint.file);
  journal_.when_durable([&account, checkpoint] {
    if (const auto saved = account.checkpoints.find(checkpoint.first); saved != account.checkpoints.end()) {
      saved->second = checkpoint.file;
    }
  });
}

void Ledger::fail(Account& account, Range range, const std::string& node, const std::string& cause) {
  for (const Range part : account.missing(range)) {
    if (account.errand) {
      account.failed.add(part);
      continue;
    }
    journal_.batch().failures.push_back({account.job.id, part, node, cause});
    update(account, [&] { account.failed.add(part); });
    account.changed_in = journal_.batch_number();
  }
  settle_if_whole(account);
}

void Ledger::keep_failed_files(const Digest& job, const Result::Failed& failed,
                               std::vector<Batch::Upload> uploads) {
  Batch& batch = journal_.batch();
  const auto recorded =
      std::find_if(batch.failures.rbegin(), batch.failures.rend(), [&](const Failure& failure) {
        return failure.job == job && failure.range.first == failed.range.first &&
               failure.cause == failed.cause;
      });
  if (recorded == batch.failures.rend() || !recorded->folder.empty()) {
    for (const Batch::Upload upload : uploads) io_.discard_upload(upload);
    return;
  }
  const Account& account = *find(job);
  const PlannedExperiment& experiment = plan_->experiments[account.experiment];
  recorded->folder = failed_folder_name(cell_folder_name(experiment.name, experiment.cells[account.job.cell]),
                                        account.job.output_folder, recorded->range);
  batch.failed_files.push_back({recorded->folder, failed.files, std::move(uploads)});
}

void Ledger::clear_failure(Account& account, Range range) {
  Batch& batch = journal_.batch();
  // The store clears before it adds, so failures in this same batch are cut here.
  std::vector<Failure> cut;
  std::erase_if(batch.failures, [&](const Failure& failure) {
    const Range held = failure.range;
    if (failure.job != account.job.id || held.end <= range.first || held.first >= range.end) return false;
    for (const Range rest : {Range{held.first, range.first}, Range{range.end, held.end}}) {
      if (!rest.empty()) cut.push_back({failure.job, rest, failure.node, failure.cause});
    }
    return true;
  });
  batch.failures.insert(batch.failures.end(), cut.begin(), cut.end());
  batch.cleared_failures.push_back({account.job.id, range});
  update(account, [&] { account.failed.remove(range); });
}

void Ledger::cut(Account& account, std::uint64_t first) {
  const std::vector<Range> gaps = account.missing({first, account.job.samples});
  if (!gaps.empty()) update(account, [&] { account.job.samples = gaps.front().first; });
  set_hold(account, false);
}

void Ledger::set_hold(Account& account, bool on_hold) {
  account.on_hold = on_hold;
  settle_if_whole(account);
}

Ledger::Tally Ledger::tally() const {
  Tally sum;
  for (const ExperimentBook& book : experiments_) {
    Tally tally = book.released;
    if (book.open_jobs > 0) {
      tally.samples_total = std::max(tally.samples_total, book.planned.samples);
      tally.steps_total = std::max(tally.steps_total, book.planned.steps);
    }
    const std::uint64_t without_row = book.workload->samples_without_row();
    tally.samples_done -= without_row;
    tally.samples_failed += without_row;
    add(sum, tally);
  }
  return sum;
}

}  // namespace troupe
