#include "policies/scheduling/queues.hpp"
#include "policies/tables.hpp"
#include "sim/engine/replicas.hpp"

namespace troupe {
namespace {

/// First come, first served, each task on the free VM that holds most of its input bytes.
class DataAware : public Scheduler {
 public:
  explicit DataAware(const Scenario& scenario) : scenario_(scenario) {}

  bool looks_at_holders() const override { return true; }
  void prepare() override { queue_ = ArrivalQueue{scenario_.graph->size()}; }
  void begin(const Episode& /*episode*/) override { queue_.clear(); }

  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override {
    queue_.add(newly_ready);
    fill_cores(episode, queue_, [&](TaskId task) { return choose(episode, task); });
  }

 private:
  /// Only so many of a file's newest copies are looked at, or a file that every VM holds would make each
  /// choice as slow as the fleet is large.
  static constexpr std::uint32_t copies_considered = 32;

  VmId choose(const Episode& episode, TaskId task) {
    const VmFleet& fleet = episode.fleet();
    VmId best = fleet.best_vm(episode.cores(task));
    if (best == no_vm || !episode.replicas()) return best;
    if (fleet[best].idle_cores == fleet.idle_cores()) return best;

    held_bytes_.resize(fleet.vms().size());
    for (const FileGroups::Use& read : scenario_.file_groups->reads(task)) {
      episode.replicas()->visit_holders(read.group, copies_considered, [&](const Replicas::Holder& holder) {
        const Vm& vm = fleet[holder.vm];
        if (vm.number != holder.vm_number || !vm.can_take(episode.cores(task))) return;
        if (held_bytes_[holder.vm] == 0) holders_.push_back(holder.vm);
        held_bytes_[holder.vm] += read.read_bytes;
      });
    }
    const auto merit = [&](VmId vm) {
      return std::pair{held_bytes_[vm], scenario_.cloud->types[fleet[vm].type].speed};
    };
    for (const VmId vm : holders_) best = merit(vm) > merit(best) ? vm : best;
    for (const VmId vm : holders_) held_bytes_[vm] = 0;
    holders_.clear();
    return best;
  }

  const Scenario& scenario_;
  ArrivalQueue queue_;
  std::vector<double> held_bytes_;  ///< By VmId. Not 0 only for `holders_`.
  std::vector<VmId> holders_;
};

}  // namespace

std::unique_ptr<Scheduler> make_data_aware(Fields& /*settings*/, const PolicyContext& context) {
  return std::make_unique<DataAware>(context.scenario);
}

}  // namespace troupe
