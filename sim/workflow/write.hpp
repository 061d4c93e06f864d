#pragma once

#include <string>
#include <vector>

#include "sim/base/files.hpp"
#include "sim/settings/value.hpp"
#include "sim/workflow/workflow.hpp"

namespace troupe {

/// What a WfFormat file says beyond the workflow itself.
struct WfFormatNotes {
  std::string description;
  Duration makespan{};
  std::string executed_at = "1970-01-01T00:00:00Z";
  Value recovery = {};                         ///< How it was recovered from traces, if it was.
  std::vector<std::size_t> measurements = {};  ///< By task, how many runtimes the traces had. May be empty.
};

/// Writes WfFormat 1.5, one task to a line. Ids keep only the letters that its schema allows; a task's `name`
/// is the original. A file has one size there, that of its first writer or else its first reader.
void write_wfformat(const Workflow& workflow, const WfFormatNotes& notes, const ByteSink& sink);

/// Writes a Graphviz graph, coloured by type of task, with inferred edges dashed.
void write_dot(const Workflow& workflow, const ByteSink& sink);

}  // namespace troupe
