#include "policies/environments/scaling_features.hpp"

#include <array>
#include <cmath>

namespace troupe {

ScalingFeatures::ScalingFeatures(const Scenario& scenario, std::vector<TypeId> types)
    : scenario_(scenario), scales_(scenario), types_(std::move(types)) {
  for (TypeId type = 0; type < scenario.cloud->type_count(); ++type)
    speeds_.push_back(1 / scenario.slowness(type));
}

EnvironmentSpec ScalingFeatures::spec() const {
  static constexpr std::array<std::string_view, 4> of_type{"speed", "price", "fleet_share",
                                                           "break_even_cores"};
  return spec_of_features(
      {"demand", "ready_share", "outlasts_boot_share", "active_work", "parallelism", "path_left",
       "wave_cores", "wave_runtime", "wave_due", "critical_share", "half_critical_share", "target_cores",
       "booting_cores", "coming_cores", "stage", "is_boot", "is_surge"},
      of_type, *scenario_.cloud, types_);
}

void ScalingFeatures::start(const Episode& episode) {
  active_.clear();
  unreleased_parents_ = episode.graph().prerequisites;
  tally_ = {.unreleased_work_us = episode.graph().total_work_us};
}

void ScalingFeatures::catch_up(const Episode& episode) {
  const TaskGraph& graph = episode.graph();
  Tally tally = tally_;
  const auto count_in_wave = [&](TaskId task, std::int64_t sign) {
    tally.wave_tasks += sign;
    tally.wave_cores += sign * graph.nodes[task].cores;
    tally.wave_work_us += static_cast<double>(sign) * graph.nodes[task].work_us;
  };
  for (const TaskId task : episode.released().subspan(tally.released)) {
    tally.unreleased_work_us -= graph.nodes[task].work_us * graph.nodes[task].cores;
    if (unreleased_parents_[task] == 0) count_in_wave(task, -1);
    std::uint32_t joined = 0;
    for (const TaskId child : graph.children(task)) {
      if (--unreleased_parents_[child] > 0) continue;
      count_in_wave(child, 1);
      ++joined;
    }
    Active& active = active_.emplace_back();
    active.task = task;
    active.wave_tasks = joined;
  }
  tally.released = episode.released().size();
  if (tally.wave_tasks == 0) tally.wave_work_us = 0;  // Drops what rounding has left.
  tally_ = tally;
}

void ScalingFeatures::write_workflow(const Episode& episode, FeatureWriter& writer) {
  catch_up(episode);
  const TaskGraph& graph = episode.graph();
  double work_left_us = tally_.unreleased_work_us, active_work_us = 0, path_us = 0, wave_due_us = 0;
  std::int64_t outlasting = 0;
  auto kept = active_.begin();
  for (const Active& active : active_) {
    const TaskId task = active.task;
    if (episode.is_done(task)) continue;
    const TaskNode& node = graph.nodes[task];
    double left_us = node.work_us;
    if (episode.is_running(task)) {
      const double speed = speeds_[episode.fleet()[episode.vm_of(task)].type];
      left_us -= to_microseconds(episode.now() - episode.started_at(task)) * speed;
      left_us = (left_us + std::abs(left_us)) / 2;  // At least 0. GCC would make `max` a branch.
    }
    work_left_us += left_us * node.cores;
    active_work_us += left_us;
    wave_due_us += left_us * active.wave_tasks;
    outlasting += left_us > scales_.boot_work_us;
    const double its_path_us = graph.ranks_us[task] - node.work_us + left_us;
    path_us = std::max(path_us, its_path_us);
    *kept++ = {task, active.wave_tasks, its_path_us};
  }
  active_.erase(kept, active_.end());
  std::int64_t critical = 0, half_critical = 0;
  for (const Active& active : active_) {
    critical += active.path_us >= 0.9 * path_us;
    half_critical += active.path_us >= 0.5 * path_us;
  }

  const auto per_task = [&](std::int64_t count) {
    return share(static_cast<double>(count), static_cast<double>(active_.size()));
  };
  const auto mean_in_boots = [&](double sum_us, std::int64_t count) {
    return scaled_log(sum_us /
                      (static_cast<double>(std::max<std::int64_t>(count, 1)) * scales_.boot_work_us));
  };
  const auto demand = static_cast<double>(episode.demand() + 1);
  writer.put(scaled_log(demand), per_task(episode.ready_tasks()), per_task(outlasting),
             mean_in_boots(active_work_us, std::ssize(active_)),
             scaled_log(work_left_us / std::max(path_us, 1.0)), scaled_log(path_us / scales_.ideal_work_us),
             scaled_log(static_cast<double>(tally_.wave_cores + 1) / demand),
             mean_in_boots(tally_.wave_work_us, tally_.wave_tasks),
             mean_in_boots(wave_due_us, tally_.wave_tasks), per_task(critical), per_task(half_critical));
}

void ScalingFeatures::write(const Episode& episode, const Occasion& occasion, std::span<float> features) {
  FeatureWriter writer{features.data()};
  write_workflow(episode, writer);
  const VmFleet& fleet = episode.fleet();
  const double per_demand = 1 / static_cast<double>(episode.demand() + 1);
  const auto target_cores = static_cast<double>(fleet.target_cores());
  writer.put(scaled_log((target_cores + 1) * per_demand),
             scaled_log(static_cast<double>(fleet.booting_cores() + 1) * per_demand),
             scaled_log((occasion.coming_cores + 1) * per_demand), occasion.stage, occasion.is_boot,
             occasion.is_surge);
  for (const TypeId type : types_) {
    const FeatureScales::OfType& scale = scales_.types[type];
    const double cores = static_cast<double>(fleet.target(type)) * scenario_.cloud->types[type].cores;
    writer.put(scale.speed, scale.price, share(cores, target_cores),
               scaled_log(scale.break_even_cores * per_demand));
  }
}

}  // namespace troupe
