#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "policies/learning/mdp.hpp"
#include "policies/scheduling/queues.hpp"

// ReASSIgN, the scheduler of WorkflowSimRL (Nascimento et al.): a value for each task on each VM.

namespace troupe {
namespace {

/// The performance indexes of the tasks that have started, in seconds.
struct Indexes {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double index) {
    count += 1;
    sum += index;
    squares += index * index;
  }
  double mean() const { return sum / count; }
  double deviation() const { return std::sqrt(std::max(0.0, squares / count - mean() * mean())); }
};

class ReassignMdp : public SchedulingMdp {
 public:
  ReassignMdp(Fields& settings, const PolicyContext& context)
      : scenario_(context.scenario),
        mu_(settings.number("mu", 0.5, {0, 1})),
        smoothing_(settings.number("smoothing", 0.5, {0, 1})),
        vms_(std::reduce(context.fixed_fleet.begin(), context.fixed_fleet.end())) {
    if (vms_ >= max_actions) {
      settings.refuse("name", fmt::format("mdp 'reassign' takes at most {} VMs; 'placement' takes any number",
                                          max_actions - 1));
    }
    layout.features = {{"task", scenario_.graph->workflow->task_names}};
    for (TypeId type = 0; type < context.fixed_fleet.size(); ++type) {
      for (std::uint32_t nth = 1; nth <= context.fixed_fleet[type]; ++nth)
        layout.actions.push_back(fmt::format("{} {}", scenario_.cloud->types[type].name, nth));
    }
    layout.actions.emplace_back("wait");
    layout.initial_value = 0;
  }

  void prepare() override {
    queue_ = ArrivalQueue{scenario_.graph->size()};
    ready_at_.resize(scenario_.graph->size());
  }

  void begin(const Episode& episode) override {
    agent.begin(episode.luck());
    queue_.clear();
    by_vm_.assign(vms_, {});
    overall_ = {};
    smoothed_ = reward_ = 0;
  }

  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override {
    for (const TaskId task : newly_ready) {
      queue_.push(task);
      ready_at_[task] = episode.now();
    }
    const ActionId wait = vms_;
    // A task that waits goes to the back of the queue. The cap keeps an instant's cost from growing with it.
    std::int64_t waits = 0;
    ActionSet idle = 0;
    std::uint32_t idle_for = 0;  // The cores that each VM in `idle` has free.
    while (waits < std::min<std::int64_t>(episode.ready_tasks(), max_actions) &&
           episode.fleet().idle_cores() > 0) {
      const TaskId task = queue_.front();
      if (idle_for != episode.cores(task)) {
        idle_for = episode.cores(task);
        idle = idle_vms(episode.fleet(), idle_for);
      }
      if (idle == 0) return;
      const ActionSet allowed = idle | (episode.running_tasks() > 0 ? action_bit(wait) : 0);
      const ActionId action = agent.choose({task, allowed}, reward_);
      queue_.pop();
      if (action == wait) {
        queue_.push(task);
        reward_ = 0;
        ++waits;
        continue;
      }
      episode.start(task, action);
      if (!episode.fleet()[action].can_take(idle_for)) idle &= ~action_bit(action);
      reward_ = judge(episode, task, action);
    }
  }

  double last_reward(const Episode& /*episode*/, const Outcome& /*outcome*/) override { return reward_; }
  double failure_reward(const Episode& /*episode*/, const Outcome& worst) override {
    return -worst.objective;
  }

 private:
  ActionSet idle_vms(const VmFleet& fleet, std::uint32_t cores) const {
    ActionSet idle = 0;
    for (VmId vm = 0; vm < vms_; ++vm) idle |= ActionSet{fleet[vm].can_take(cores)} << vm;
    return idle;
  }

  double judge(const Episode& episode, TaskId task, VmId vm) {
    const double runtime_s = scenario_.runtime_us(task, episode.fleet()[vm].type) / 1e6;
    const double index = mu_ * runtime_s + (1 - mu_) * to_seconds(episode.now() - ready_at_[task]);
    by_vm_[vm].add(index);
    overall_.add(index);
    const double verdict = by_vm_[vm].mean() > overall_.mean() + overall_.deviation() ? -1 : 1;
    return smoothed_ += smoothing_ * (verdict - smoothed_);
  }

  const Scenario& scenario_;
  const double mu_;
  const double smoothing_;
  const std::uint32_t vms_;

  ArrivalQueue queue_;
  std::vector<Duration> ready_at_;  ///< By task.
  std::vector<Indexes> by_vm_;
  Indexes overall_;
  double smoothed_ = 0;
  double reward_ = 0;  ///< Of the last action.
};

std::unique_ptr<SchedulingMdp> make_reassign_mdp(Fields& settings, const PolicyContext& context) {
  return std::make_unique<ReassignMdp>(settings, context);
}

}  // namespace

extern constexpr MdpKind reassign_mdp{
    .name = "reassign", .defaults = {.rule = {.discount = 0.5}}, .make_scheduler = make_reassign_mdp};

}  // namespace troupe
