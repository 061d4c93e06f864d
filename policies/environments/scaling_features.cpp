#include "policies/environments/scaling_features.hpp"

#include <array>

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
  lookahead_.begin(episode);
  finished_seen_ = 0;
  unfinished_work_us_ = episode.graph().total_work_us;
}

void ScalingFeatures::write_workflow(const Episode& episode, FeatureWriter& writer) {
  const TaskGraph& graph = episode.graph();
  for (const TaskId task : episode.finished().subspan(finished_seen_))
    unfinished_work_us_ -= graph.nodes[task].work_us * graph.nodes[task].cores;
  finished_seen_ = episode.finished().size();

  const std::span<const TaskId> active = lookahead_.frontier(episode);
  paths_us_.resize(active.size());
  double work_left_us = unfinished_work_us_, active_work_us = 0, path_us = 0;
  double wave_work_us = 0, wave_due_us = 0;
  std::int64_t outlasting = 0, wave_tasks = 0, wave_cores = 0;
  for (std::size_t index = 0; const TaskId task : active) {
    const TaskNode& node = graph.nodes[task];
    double done_us = 0;
    if (episode.is_running(task)) {
      const double speed = speeds_[episode.fleet()[episode.vm_of(task)].type];
      done_us = std::min(node.work_us, to_microseconds(episode.now() - episode.started_at(task)) * speed);
    }
    const double left_us = node.work_us - done_us;
    work_left_us -= done_us * node.cores;
    active_work_us += left_us;
    outlasting += left_us > scales_.boot_work_us;
    path_us = std::max(path_us, paths_us_[index++] = graph.ranks_us[task] - done_us);
    lookahead_.suppose_done(episode, task, left_us, [&](TaskId child, double start_us) {
      ++wave_tasks;
      wave_cores += graph.nodes[child].cores;
      wave_work_us += graph.nodes[child].work_us;
      wave_due_us += start_us;
    });
  }
  std::int64_t critical = 0, half_critical = 0;
  for (const double each_us : paths_us_) {
    critical += each_us >= 0.9 * path_us;
    half_critical += each_us >= 0.5 * path_us;
  }

  const auto per_task = [&](std::int64_t count) {
    return share(static_cast<double>(count), static_cast<double>(active.size()));
  };
  const auto mean_in_boots = [&](double sum_us, std::int64_t count) {
    return scaled_log(sum_us /
                      (static_cast<double>(std::max<std::int64_t>(count, 1)) * scales_.boot_work_us));
  };
  const auto demand = static_cast<double>(episode.demand() + 1);
  writer.put(scaled_log(demand), per_task(episode.ready_tasks()), per_task(outlasting),
             mean_in_boots(active_work_us, std::ssize(active)),
             scaled_log(work_left_us / std::max(path_us, 1.0)), scaled_log(path_us / scales_.ideal_work_us),
             scaled_log(static_cast<double>(wave_cores + 1) / demand),
             mean_in_boots(wave_work_us, wave_tasks), mean_in_boots(wave_due_us, wave_tasks),
             per_task(critical), per_task(half_critical));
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
