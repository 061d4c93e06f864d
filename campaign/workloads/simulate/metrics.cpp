#include "campaign/workloads/simulate/metrics.hpp"

#include <algorithm>
#include <array>

#include "sim/scenario/scenario.hpp"

namespace troupe {

namespace {

struct PossibleMetric {
  EpisodeMetric metric;
  bool (*applies)(const Scenario&) = nullptr;  ///< Null for always.
};

constexpr std::array<PossibleMetric, 17> possible_metrics{{
    {{"makespan_s", &Outcome::makespan_s}},
    {{"cost_usd", &Outcome::cost_usd}},
    {{"objective", &Outcome::objective}},
    {{"l2", &Outcome::l2}},
    {{"utilisation", &Outcome::utilisation}},
    {{"mean_wait_s", &Outcome::mean_wait_s}},
    {{"under_provisioning", &Outcome::under_provisioning}},
    {{"over_provisioning", &Outcome::over_provisioning}},
    {{"under_time_share", &Outcome::under_time_share}},
    {{"over_time_share", &Outcome::over_time_share}},
    {{"vms_launched", &Outcome::vms_launched}},
    {{"transferred_gb", &Outcome::transferred_gb}, [](const Scenario& it) { return it.cloud->moves_data(); }},
    {{"task_failures", &Outcome::task_failures},
     [](const Scenario& it) { return it.cloud->failure_probability > 0; }},
    {{"interruptions", &Outcome::interruptions},
     [](const Scenario& it) { return std::ranges::any_of(it.cloud->types, &VmType::is_spot); }},
    {{"mean_response_s", &Outcome::mean_response_s},
     [](const Scenario& it) { return it.graph->parts.size() > 1; }},
    {{"deadline_missed", &Outcome::deadline_missed},
     [](const Scenario& it) { return static_cast<bool>(it.workflow_deadline); }},
    {{"budget_missed", &Outcome::budget_missed},
     [](const Scenario& it) { return static_cast<bool>(it.budget_usd); }},
}};

}  // namespace

std::vector<std::string_view> possible_metric_names() {
  std::vector<std::string_view> names(possible_metrics.size());
  std::ranges::transform(possible_metrics, names.begin(),
                         [](const PossibleMetric& each) { return each.metric.name; });
  return names;
}

std::vector<EpisodeMetric> episode_metrics(const Scenario& scenario) {
  std::vector<EpisodeMetric> metrics;
  for (const auto& [metric, applies] : possible_metrics) {
    if (!applies || applies(scenario)) metrics.push_back(metric);
  }
  return metrics;
}

EpisodeColumns episode_columns(const Scenario& scenario) {
  std::vector<std::string> names;
  for (const EpisodeMetric& metric : episode_metrics(scenario)) names.emplace_back(metric.name);
  // Neighbouring cells nearly always agree, and there may be a great many.
  thread_local EpisodeColumns last;
  if (!last || *last != names) last = std::make_shared<const std::vector<std::string>>(std::move(names));
  return last;
}

}  // namespace troupe
