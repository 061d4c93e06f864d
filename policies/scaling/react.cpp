#include "policies/scaling/scaling.hpp"

namespace troupe {
namespace {

/// Rents cores in proportion to the present demand.
class React : public PeriodicAutoscaler {
 public:
  React(Fields& settings, const Scenario& scenario)
      : PeriodicAutoscaler(settings, Duration{}),
        type_(read_vm_type(settings, scenario)),
        vm_type_(scenario.cloud->types[type_]),
        factor_(settings.number("factor", 1.0, {0, 1000})),
        spare_cores_(static_cast<double>(settings.integer("spare", 0, {0, max_fleet_vms}))) {
    if (factor_ == 0 && spare_cores_ == 0) {
      settings.refuse("factor", "with a 'factor' of 0 and no 'spare', the autoscaler never rents a VM");
    }
  }

 private:
  void adjust(Episode& episode) override {
    const double cores = factor_ * static_cast<double>(episode.demand()) + spare_cores_;
    episode.fleet().scale(type_, vms_for(cores, vm_type_));
  }
  Wake next_change(const Episode& episode) const override {
    return Wake::when_demand_leaves(episode.demand());
  }

  TypeId type_;
  const VmType& vm_type_;
  double factor_;
  double spare_cores_;
};

}  // namespace

std::unique_ptr<Autoscaler> make_react(Fields& settings, const PolicyContext& context) {
  return std::make_unique<React>(settings, context.scenario);
}

}  // namespace troupe
