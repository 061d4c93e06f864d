#include <optional>

#include "policies/environments/features.hpp"
#include "policies/environments/problem.hpp"
#include "policies/environments/ready_tasks.hpp"
#include "sim/engine/event_loop.hpp"

// Scheduling, one start at a time. Action 0 waits for the next event. Each other is a candidate and a VM
// type, where the candidates are the tasks that the list rules would start next, or else all tasks.

namespace troupe {
namespace {

enum class Candidates : std::uint8_t { rules, tasks };

/// The index of the teacher's rule.
std::size_t read_teacher_rule(Fields& options) {
  const Value* written = options.find("teacher");
  if (!written) return 0;
  std::array<std::string_view, list_rules.size()> names;
  std::ranges::transform(list_rules, names.begin(), &ListRule::name);
  Fields settings = Fields::named(*written, "teacher");
  const std::string_view name = scheduler_names()[settings.choice("name", scheduler_names())];
  const auto rule = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (rule == names.size()) {
    options.refuse("teacher", "scheduler '" + std::string{name} +
                                  "' chooses among the VMs of one type, which no action does; the list "
                                  "schedulers can teach");
  }
  settings.finish();
  options.record("teacher", name);
  return rule;
}

class ScheduleProblem final : public Problem, public Scheduler {
 public:
  ScheduleProblem(Fields& experiment, Fields& options, const PolicyContext& context, Candidates candidates)
      : scenario_(context.scenario),
        graph_(*scenario_.graph),
        scales_(scenario_),
        types_(scenario_.cloud->type_count()),
        candidates_(candidates),
        teacher_rule_(read_teacher_rule(options)),
        autoscaler_(read_autoscaler(experiment, {scenario_, context.sources})),
        ready_(graph_) {}

  Autoscaler& autoscaler() override { return *autoscaler_; }
  Scheduler& scheduler() override { return *this; }

  EnvironmentSpec spec() const override {
    std::vector<std::string> names{"ready_tasks", "idle_cores", "busy_share", "booting_cores",
                                   "done_share",  "elapsed",    "path_left"};
    for (const ListRule& rule : list_rules) {
      for (const char* name : {"runtime", "rank_share", "children", "cores", "waited"})
        names.push_back(std::string{rule.name} + "/" + name);
    }
    static constexpr std::array<std::string_view, 4> of_type{"speed", "price", "fleet_share", "has_room"};
    EnvironmentSpec spec = spec_of_features(names, of_type, *scenario_.cloud, all_types(*scenario_.cloud));
    spec.action_names = {"wait"};
    for (std::size_t candidate = 0; candidate < candidate_count(); ++candidate) {
      const std::string name = candidates_ == Candidates::rules ? std::string{list_rules[candidate].name}
                                                                : graph_.workflow->task_names[candidate];
      for (const std::string& type : spec.vm_types)
        spec.action_names.emplace_back(name).append(" on " + type);
    }
    spec.action_sizes = {std::ssize(spec.action_names)};
    return spec;
  }

  void begin(const Episode& /*episode*/) override {
    ready_.clear();
    answer_.reset();
  }

  void dispatch(Episode& episode, std::span<const TaskId> newly_ready) override {
    for (const TaskId task : newly_ready) ready_.add(task, episode.now());
    if (const std::optional<Start> start = std::exchange(answer_, std::nullopt)) {
      if (start->vm == no_vm) return;
      ready_.remove(start->task);
      episode.start(start->task, start->vm);
    }
    if (episode.ready_tasks() == 0 || episode.fleet().idle_cores() == 0) return;
    for (std::size_t rule = 0; rule < firsts_.size(); ++rule) firsts_[rule] = ready_.first(rule);
    for (std::size_t candidate = 0; candidate < candidate_count(); ++candidate) {
      const TaskId task = task_of(candidate);
      if (episode.is_ready(task) && fits(episode, task)) return episode.pause();
    }
  }

  void play(Episode& episode) override { play_with(*this, episode); }

  void observe(const Episode& episode, std::span<float> features, std::span<std::int8_t> mask) override {
    write_features(episode, features);
    std::ranges::fill(mask, 0);
    mask[0] = static_cast<std::int8_t>(may_wait(episode));
    for (std::size_t candidate = 0; candidate < candidate_count(); ++candidate) {
      const TaskId task = task_of(candidate);
      if (!episode.is_ready(task)) continue;
      for (TypeId type = 0; type < types_; ++type) {
        mask[1 + candidate * types_ + type] =
            static_cast<std::int8_t>(episode.fleet().best_vm(episode.cores(task), type) != no_vm);
      }
    }
  }

  void advise(const Episode& episode, std::span<std::int64_t> action) override {
    const Start start = start_by_rule(episode, teacher_rule_);
    const std::size_t candidate = candidates_ == Candidates::rules ? teacher_rule_ : start.task;
    action[0] = start.vm == no_vm
                    ? 0
                    : static_cast<std::int64_t>(1 + candidate * types_ + episode.fleet()[start.vm].type);
  }

  void answer(const Episode& episode, std::span<const std::int64_t> action) override {
    Start start;
    if (action[0] > 0) {
      start.task = task_of((action[0] - 1) / types_);
      const auto type = static_cast<TypeId>((action[0] - 1) % types_);
      if (episode.is_ready(start.task)) start.vm = episode.fleet().best_vm(episode.cores(start.task), type);
    }
    const bool is_allowed = action[0] > 0 ? start.vm != no_vm : may_wait(episode);
    answer_ = is_allowed ? start : start_by_rule(episode, fallback_rule);
  }

 private:
  /// Without a VM, it means to wait.
  struct Start {
    TaskId task = 0;
    VmId vm = no_vm;
  };

  static constexpr std::size_t fallback_rule = 0;
  static_assert(list_rules[fallback_rule].name == default_scheduler && list_rules.back().name == "rank");

  std::size_t candidate_count() const {
    return candidates_ == Candidates::rules ? firsts_.size() : graph_.size();
  }
  TaskId task_of(std::size_t candidate) const {
    return candidates_ == Candidates::rules ? firsts_[candidate] : static_cast<TaskId>(candidate);
  }
  static bool fits(const Episode& episode, TaskId task) {
    return episode.fleet().best_vm(episode.cores(task)) != no_vm;
  }
  Start start_by_rule(const Episode& episode, std::size_t rule) const {
    return {firsts_[rule], episode.fleet().best_vm(episode.cores(firsts_[rule]))};
  }

  /// Only if an event is sure to come, or if a list scheduler would wait too.
  bool may_wait(const Episode& episode) const {
    return episode.running_tasks() > 0 || episode.fleet().booting_cores() > 0 ||
           !std::ranges::all_of(firsts_, [&](TaskId task) { return fits(episode, task); });
  }

  void write_features(const Episode& episode, std::span<float> features) const {
    const VmFleet& fleet = episode.fleet();
    const auto count = [](auto number) { return static_cast<double>(number); };
    const double ready = count(episode.ready_tasks());
    const double top_rank_us = graph_.ranks_us[firsts_.back()];
    const auto as_work = [&](Duration time) { return to_microseconds(time) / scales_.least_slowness; };
    FeatureWriter writer{features.data()};
    writer.put(scaled_log(ready), scaled_log(count(fleet.idle_cores()) / ready),
               share(count(episode.busy_cores()), count(fleet.supply())),
               scaled_log(count(fleet.booting_cores() + 1) / ready),
               share(count(episode.finished().size()), graph_.size()),
               scaled_log(1 + as_work(episode.now()) / scales_.ideal_work_us),
               scaled_log(top_rank_us / scales_.ideal_work_us));
    for (const TaskId task : firsts_) {
      writer.put(scaled_log(graph_.nodes[task].work_us / scales_.mean_work_us),
                 share(graph_.ranks_us[task], top_rank_us),
                 scaled_log(count(graph_.children(task).size() + 1)),
                 share(episode.cores(task), graph_.widest_cores),
                 scaled_log(1 + as_work(episode.now() - ready_.ready_since(task)) / scales_.mean_work_us));
    }
    for (TypeId type = 0; type < types_; ++type) {
      const double cores = count(fleet.target(type)) * scenario_.cloud->types[type].cores;
      writer.put(scales_.types[type].speed, scales_.types[type].price,
                 share(cores, count(fleet.target_cores())), fleet.best_vm(1, type) != no_vm);
    }
  }

  const Scenario& scenario_;
  const TaskGraph& graph_;
  const FeatureScales scales_;
  const TypeId types_;
  const Candidates candidates_;
  const std::size_t teacher_rule_;
  std::unique_ptr<Autoscaler> autoscaler_;

  ReadyTasks ready_;
  std::array<TaskId, list_rules.size()> firsts_{};  ///< By rule, at the current decision.
  std::optional<Start> answer_;
};

}  // namespace

std::unique_ptr<Problem> make_rule_problem(Fields& experiment, Fields& options,
                                           const PolicyContext& context) {
  return std::make_unique<ScheduleProblem>(experiment, options, context, Candidates::rules);
}

std::unique_ptr<Problem> make_task_problem(Fields& experiment, Fields& options,
                                           const PolicyContext& context) {
  return std::make_unique<ScheduleProblem>(experiment, options, context, Candidates::tasks);
}

}  // namespace troupe
