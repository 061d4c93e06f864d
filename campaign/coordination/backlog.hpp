#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "campaign/coordination/ledger.hpp"
#include "policies/dispatch/cost_model.hpp"

namespace troupe {

/// The samples that are ready and that no node holds, and what they are expected to cost.
class Backlog {
 public:
  explicit Backlog(std::size_t experiments) : experiments_(experiments) {}

  void add(Account& account, Range range);
  void remove(Account& account, Range range);
  const RangeSet& waiting(const Account& account) { return shelf(account).waiting; }
  bool empty() const { return queues_.empty(); }
  bool holds_only_errands() const { return queues_.empty() || std::get<0>(queues_.begin()->first); }
  /// Whether samples were added since the last call.
  bool take_grown() { return std::exchange(grown_, false); }
  /// For an errand's account, before it is used again.
  void forget(const Account& account) { shelf(account) = {}; }

  /// The job to take from next, among those that `suits` takes. It is asked about one job for each
  /// combination of cores, memory and seat.
  Account* next(const std::function<bool(const Account&)>& suits) const;

  const CostModel& cost(const Account& account) { return shelf(account).group->cost; }
  /// Seconds for one sample at speed 1: measured, or else like the experiment's last measured cell, or else
  /// the last bound, or else 0.
  double sample_s(const Account& account);
  void measure(Account& account, const std::function<void(CostModel&)>& add_measurement);
  /// The measured job that the experiment's other jobs are taken to be like, if there is one.
  Account* yardstick(const Account& account);
  /// See `CostModel::guess_from`.
  void guess_cost(const Account& account);

  // Work is in seconds at speed 1, and leaves out jobs with a deadline.
  double unassigned_work() const;
  double assigned_work() const;
  /// The most slots that the backlog could keep busy.
  std::uint64_t units() const { return units_; }

 private:
  /// The jobs that share a cost key.
  struct Group {
    CostModel cost;
    double steps_per_sample = 0;
    double waiting = 0;
    double assigned = 0;
  };
  /// Steps are summed apart until their group is measured.
  struct Amount {
    double measured_s = 0;
    double unmeasured_steps = 0;
  };
  struct ExperimentWork {
    Amount waiting;
    Amount assigned;
    double last_step_s = 0;
    Account* last_timed = nullptr;  ///< A measured one, once there is any.
  };
  /// Lower goes first: errands, which hold a job up, then deadlines, then long sequences, then the order of
  /// release.
  struct Turn {
    int urgency = 0;
    std::uint32_t probes_out = 0;
    std::uint64_t samples_taken = 0;  ///< Only with a deadline, which cells share evenly.
    std::uint32_t index = 0;

    auto operator<=>(const Turn&) const = default;
  };
  struct Shelf {
    RangeSet waiting;
    Group* group = nullptr;
    /// Adaptive chunks that are out to time it. Each costs a start-up, so other cells go first meanwhile.
    std::uint32_t probes_out = 0;
  };
  /// Whether it is an errand, its cores, its memory and its seat.
  using Needs = std::tuple<bool, std::uint32_t, std::uint64_t, std::uint32_t>;

  Shelf& shelf(const Account& account);
  void change(Account& account, const std::function<void(Shelf&)>& edit);
  void count_group(const Account& account, double sign);

  std::deque<Shelf> shelves_;  ///< By `Account::index`.
  std::unordered_map<Digest, Group> groups_;
  std::vector<ExperimentWork> experiments_;
  std::map<Needs, std::map<Turn, Account*>> queues_;
  std::uint64_t units_ = 0;
  bool grown_ = false;
};

}  // namespace troupe
