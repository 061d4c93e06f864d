#pragma once

#include <array>
#include <string_view>

#include "sim/scenario/task_graph.hpp"

namespace troupe {

/// A list scheduler: the ready task with the highest priority starts first, and among equals the first to
/// come.
struct ListRule {
  std::string_view name;
  double (*priority)(const TaskGraph& graph, TaskId task);
};

inline constexpr ListRule fcfs_rule{"fcfs", [](const TaskGraph& /*graph*/, TaskId /*task*/) { return 0.0; }};
inline constexpr ListRule min_min_rule{
    "min-min", [](const TaskGraph& graph, TaskId task) { return -graph.nodes[task].work_us; }};
inline constexpr ListRule max_min_rule{
    "max-min", [](const TaskGraph& graph, TaskId task) { return graph.nodes[task].work_us; }};
inline constexpr ListRule file_order_rule{
    "file-order", [](const TaskGraph& /*graph*/, TaskId task) { return -static_cast<double>(task); }};
inline constexpr ListRule rank_rule{"rank",
                                    [](const TaskGraph& graph, TaskId task) { return graph.ranks_us[task]; }};

inline constexpr std::array list_rules{fcfs_rule, min_min_rule, max_min_rule, file_order_rule, rank_rule};

}  // namespace troupe
