#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "campaign/coordination/journal.hpp"

namespace troupe {

struct Account;

/// Work that dispatch does for a job, and whose results go to no store: the parts of one round, or a check.
/// It has an account of its own, so it is handed out, copied and retried like any other.
struct Errand {
  struct Delivery {
    std::string node;
    Output output;
    std::shared_ptr<const std::string> state;
  };

  Account* parent = nullptr;
  Shape shape = Shape::whole;
  Range range;
  std::vector<std::string> barred_nodes;
  /// A node that would end a sample later than this gets none until `anyone_from`.
  Duration end_by{};
  Duration anyone_from{};
  std::vector<Delivery> deliveries;
};

/// The ledger's page for one job.
struct Account : JobProgress {
  Job job;
  std::uint32_t experiment = 0;
  std::uint32_t index = 0;            ///< In the order of release.
  std::uint64_t changed_in = 0;       ///< The last batch that changed its results.
  std::uint64_t checkpointed_in = 0;  ///< The last batch that brought a checkpoint.
  bool settled = false;               ///< Each sample is done or failed.
  bool on_hold = false;   ///< It may not settle yet: a node may still bring word of a failed sample.
  bool given_up = false;  ///< It takes no more results.
  bool listed = false;    ///< Its workload has released it since it last started.
  std::unique_ptr<Errand> errand;

  Shape shape() const { return errand ? errand->shape : job.recipe->shape; }
  /// Whether dispatch sizes its chunks, though each is timed, copied and retried only as a whole.
  bool is_adaptive() const { return !errand && shape() == Shape::whole && job.chunk_size == 0; }
  /// Whether it is a sequence whose rounds several slots can share.
  bool has_parts() const { return shape() == Shape::sequential && job.parts > 1; }
  /// Whether a whole chunk may have this range.
  bool fits_grid(Range range) const;
  /// The parts of `range` that are neither done nor failed.
  std::vector<Range> missing(Range range) const;
};

/// Which samples exist, which are done, and what follows from that. It takes each sample once, whoever
/// brings it and however often, and tells a workload of a finished job only when that job is durable.
class Ledger {
 public:
  struct Tally {
    std::uint64_t samples_done = 0;
    std::uint64_t samples_failed = 0;
    std::uint64_t samples_total = 0;
    std::uint64_t steps_done = 0;
    std::uint64_t steps_total = 0;
  };

  /// The workloads, one for each of the plan's experiments, must outlive the ledger.
  Ledger(std::shared_ptr<const Plan> plan, std::vector<Workload*> workloads, Progress progress,
         Journal& journal, CoordinatorIo& io);
  ~Ledger();

  void start();

  Account* find(const Digest& job);
  /// The jobs that were released, or given more samples, since the last call.
  std::vector<Account*> take_released();

  /// Why this result cannot be the job's, if it cannot.
  static std::optional<std::string> find_fault(const Account& account, const Result& result);
  /// The parts of a result that the ledger lacks and can use.
  static std::vector<Range> wanted(const Account& account, const Result& result);
  /// Stores these parts. `uploads` has one entry for each of the output's files; the ones that are not needed
  /// are discarded.
  void accept(Account& account, const Result& result, const std::vector<Range>& parts,
              const std::string& node, const std::vector<Batch::Upload>& uploads);
  void save_checkpoint(Account& account, const Result::Checkpoint& checkpoint, Batch::Upload upload);

  void fail(Account& account, Range range, const std::string& node, const std::string& cause);
  /// Stores the files of a failed process if its samples have just failed for good, and discards them
  /// otherwise.
  void keep_failed_files(const Digest& job, const Result::Failed& failed, std::vector<Batch::Upload> uploads);
  /// Takes back the failure of samples that turn out to be running still, or never to have started.
  void clear_failure(Account& account, Range range);
  /// Forgets all results and failures of an unfinished job from sample `first` on, and takes no more.
  void give_up_from(Account& account, std::uint64_t first);
  /// Ends a job at its first gap from sample `first` on.
  void cut(Account& account, std::uint64_t first);
  void set_hold(Account& account, bool on_hold);

  /// `job` is a changed copy of the parent's.
  Account& open_errand(Job job, Errand errand, std::optional<FileRef> state);
  /// The next errand that is done or has failed, if any. It stays so until it is closed.
  Account* ended_errand() const { return ended_errands_.empty() ? nullptr : ended_errands_.back(); }
  void close_errand(Account& account);

  /// A job does not settle while a check of its results is open.
  void open_check(const Digest& job) { ++open_checks_[job]; }
  void close_check(const Digest& job);
  /// Deletes stored results: of a sequence, all. The workloads that they belong to start again, and so
  /// withdraw what they built on them. Returns the accounts of those workloads; the ones that are still
  /// wanted are released anew.
  std::vector<Account*> revoke(const std::vector<Batch::JobRange>& results);

  bool finished() const { return open_jobs_ == 0; }
  bool finished(std::uint32_t experiment) const { return experiments_[experiment].open_jobs == 0; }
  Tally tally() const;
  /// Whether any of the experiment's samples has succeeded, in this run or an earlier one.
  bool has_results(std::uint32_t experiment) const { return experiments_[experiment].has_results; }
  const Totals& planned(std::uint32_t experiment) const { return experiments_[experiment].planned; }
  const Plan& plan() const { return *plan_; }
  const std::deque<Account>& accounts() const { return accounts_; }

 private:
  class ExperimentBoard;
  struct ExperimentBook {
    Workload* workload = nullptr;
    std::unique_ptr<ExperimentBoard> board;
    Totals planned;
    Tally released;
    std::uint64_t open_jobs = 0;
    std::uint32_t starts = 0;
    bool has_results = false;
  };

  void start_workload(std::size_t experiment);
  void release(std::uint32_t experiment, Job job);
  void update(Account& account, const std::function<void()>& change);
  Account& add_account();
  void revoke_stored(JobProgress& progress, Batch::JobRange revoked);
  void revoke_off_grid(Account& account);
  void list(const Account& account);
  void settle_if_whole(Account& account);
  void tell_workloads();
  void store_part(Account& account, const Result& result, Range part, const std::string& node,
                  const std::vector<Batch::Upload>& uploads);

  std::shared_ptr<const Plan> plan_;
  Progress progress_;  ///< Of the jobs that are not released yet.
  Journal& journal_;
  CoordinatorIo& io_;
  std::vector<ExperimentBook> experiments_;
  std::deque<Account> accounts_;
  std::unordered_map<Digest, Account*> by_id_;
  std::vector<Account*> released_;
  std::vector<Account*> ended_errands_;
  std::vector<Account*> closed_errands_;  ///< Their accounts are used again.
  std::unordered_map<Digest, std::uint32_t> open_checks_;
  std::deque<Account*> to_tell_;
  bool telling_ = false;
  std::uint64_t open_jobs_ = 0;  ///< Released, and their workload has not heard that they finished.
};

}  // namespace troupe
