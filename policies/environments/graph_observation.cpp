#include "policies/environments/graph_observation.hpp"

#include <array>

namespace troupe {
namespace {

constexpr std::array task_columns{"is_ready", "is_running", "is_done",    "parents_done_share",
                                  "progress", "runtime",    "rank_share", "cores",
                                  "parents",  "children"};
constexpr std::array vm_columns{"is_rented", "is_booting", "is_leaving", "idle_share",
                                "speed",     "price",      "cores",      "period_share"};

}  // namespace

GraphObservation::GraphObservation(const Scenario& scenario)
    : scenario_(scenario), scales_(scenario), task_rows_(scenario.graph->size() * task_columns.size()) {
  const TaskGraph& graph = *scenario.graph;
  FeatureWriter writer{task_rows_.data()};
  for (TaskId task = 0; task < graph.size(); ++task) {
    writer.put(0, 0, 0, 0, 0, scaled_log(graph.nodes[task].work_us / scales_.boot_work_us),
               share(graph.ranks_us[task], graph.critical_path_us), scaled_log(graph.nodes[task].cores),
               scaled_log(static_cast<double>(graph.parents(task).size() + 1)),
               scaled_log(static_cast<double>(graph.children(task).size() + 1)));
    edges_.insert(edges_.end(), graph.children(task).size(), task);
  }
  edges_.insert(edges_.end(), graph.workflow->children.items.begin(), graph.workflow->children.items.end());
  for (const VmType& type : scenario.cloud->types) vm_cores_.push_back(scaled_log(type.cores));
}

std::vector<ArraySpec> GraphObservation::specs() const {
  using Type = ArraySpec::Type;
  const std::size_t tasks = scenario_.graph->size();
  const auto table = [&](const char* name, const auto& columns) {
    return ArraySpec{name,           Type::float32, {tasks, columns.size()},
                     -feature_bound, feature_bound, {columns.begin(), columns.end()}};
  };
  const auto last = static_cast<double>(tasks - 1);
  return {table("tasks", task_columns),
          {"edges", Type::int64, {2, edges_.size() / 2}, 0, last},
          table("vms", vm_columns),
          {"task_vms", Type::int64, {tasks}, -1, last}};
}

// There is a row for each task, so with the busy VMs first, only idle ones can be left out.
void GraphObservation::write_vms(const Episode& episode, float* rows,
                                 std::vector<std::int64_t>& rows_by_vm) const {
  const std::span<const Vm> vms = episode.fleet().vms();
  const Duration period = scenario_.cloud->billing_period;
  const std::int64_t row_count = episode.graph().size();
  std::fill_n(rows, row_count * vm_columns.size(), 0.0F);
  rows_by_vm.resize(vms.size());
  FeatureWriter writer{rows};
  std::int64_t row = 0;
  for (const bool is_busy : {true, false}) {
    for (VmId id = 0; id < vms.size() && row < row_count; ++id) {
      const Vm& vm = vms[id];
      if (vm.state == Vm::State::stopped || (vm.idle_cores < vm.cores) != is_busy) continue;
      rows_by_vm[id] = row++;
      const Duration in_period = period > Duration{} ? (episode.now() - vm.launched) % period : Duration{};
      writer.put(1, vm.state == Vm::State::booting, vm.state > Vm::State::up, share(vm.idle_cores, vm.cores),
                 scales_.types[vm.type].speed, scales_.types[vm.type].price, vm_cores_[vm.type],
                 share(to_microseconds(in_period), to_microseconds(period)));
    }
  }
}

void GraphObservation::write(const Episode& episode, const Arrays& arrays,
                             std::vector<std::int64_t>& rows_by_vm) const {
  const TaskGraph& graph = episode.graph();
  std::ranges::copy(task_rows_, arrays.tasks);
  std::ranges::copy(edges_, arrays.edges);
  write_vms(episode, arrays.vms, rows_by_vm);
  for (TaskId task = 0; task < graph.size(); ++task) {
    FeatureWriter writer{arrays.tasks + task * task_columns.size()};
    arrays.task_vms[task] = -1;
    if (episode.is_done(task)) {
      writer.put(0, 0, 1, 1, 1);
    } else if (episode.is_running(task)) {
      const VmId vm = episode.vm_of(task);
      arrays.task_vms[task] = rows_by_vm[vm];
      const float progress = share(to_microseconds(episode.now() - episode.started_at(task)),
                                   scenario_.runtime_us(task, episode.fleet()[vm].type));
      writer.put(0, 1, 0, 1, std::min(progress, static_cast<float>(feature_bound)));
    } else {
      writer.put(episode.is_ready(task), 0, 0,
                 1 - share(episode.unfinished_parents(task), graph.prerequisites[task]));
    }
  }
}

}  // namespace troupe
