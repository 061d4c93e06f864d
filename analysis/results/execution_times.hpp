#pragma once

#include <optional>
#include <string>

#include "campaign/store/reader.hpp"

namespace troupe {

/// How an executed plan went. Times are by the coordinator's clock, from the start of the first task.
struct ExecutionTimes {
  std::string comparison_csv;  ///< A row for each task, with its planned and its measured times.
  std::string trace_csv;       ///< A row for each attempt, as `troupe recover` reads it.
  Duration planned{};          ///< The plan's makespan, scaled as the run was.
  Duration measured{};
  std::size_t tasks_undone = 0;
  std::string files_folder;  ///< Where the tasks' files are, under the run folder. Empty for an emulation.
};

/// Nothing unless the run folder's whole campaign is one execution of one plan.
std::optional<ExecutionTimes> measure_execution(StoreReader& store);

}  // namespace troupe
