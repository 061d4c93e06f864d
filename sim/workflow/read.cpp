#include "sim/workflow/read.hpp"

#include <fmt/core.h>

#include "sim/base/text.hpp"
#include "sim/workflow/formats.hpp"

namespace troupe {

double read_number(std::string_view text, std::string_view what, const WorkflowBuilder& builder) {
  const auto number = parse_number(text);
  if (!number) builder.fail(fmt::format("'{}' must be a number, not {}", what, quoted_name(text)));
  return *number;
}

void add_linked_use(TaskId task, std::string_view name, std::string_view link,
                    std::optional<double> size_bytes, WorkflowBuilder& builder) {
  const auto is = [&](std::string_view word) { return equal_ignoring_case(link, word); };
  // A checkpoint file passes only from a task to its own next attempt.
  if (link.empty() || is("none") || is("checkpoint")) return;
  const bool reads = is("input") || is("inout");
  const bool writes = is("output") || is("inout");
  if (!reads && !writes) {
    builder.fail(fmt::format("file {} must be 'input', 'output' or 'inout', not {}", quoted_name(name),
                             quoted_name(link)));
  }
  const FileId file = builder.file(name);
  if (reads) builder.add_input(task, file, size_bytes);
  if (writes) builder.add_output(task, file, size_bytes);
}

Workflow read_workflow(std::string_view text, std::string_view file) {
  text = utf8_text(text, file);
  WorkflowBuilder builder{file, text};
  const std::string_view content = trim(text);
  if (content.empty()) builder.fail("the file is empty");
  if (content.front() == '<') {
    read_dax(text, builder);
  } else if (content.front() == '{') {
    read_wfformat(text, builder);
  } else {
    read_pegasus_yaml(text, builder);
  }
  return builder.finish();
}

}  // namespace troupe
