#pragma once

#include <string_view>

#include "sim/workflow/builder.hpp"

namespace troupe {

/// One reader for each format; `read_workflow` chooses among them.
void read_dax(std::string_view text, WorkflowBuilder& builder);
void read_wfformat(std::string_view text, WorkflowBuilder& builder);
void read_pegasus_yaml(std::string_view text, WorkflowBuilder& builder);

/// A number that the file gives as text. `what` names it in the error.
double read_number(std::string_view text, std::string_view what, const WorkflowBuilder& builder);

/// Adds a use whose direction is given as "input", "output", "inout", "checkpoint" or "none".
void add_linked_use(TaskId task, std::string_view name, std::string_view link,
                    std::optional<double> size_bytes, WorkflowBuilder& builder);

/// The type that a WfFormat task's name implies: "mAdd" for "mAdd_ID0000037" or "mAdd_37".
std::string_view type_in_task_name(std::string_view name);

inline constexpr std::string_view sub_workflow_warning = "sub-workflows, each taken as one task";

}  // namespace troupe
