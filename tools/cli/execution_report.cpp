#include "tools/cli/execution_report.hpp"

#include <fmt/core.h>

#include "analysis/results/execution_times.hpp"
#include "sim/base/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/console.hpp"

namespace troupe {

void report_execution(const RunFolder& folder) {
  StoreReader store{folder};
  const std::optional<ExecutionTimes> run = measure_execution(store);
  if (!run) return;
  const std::filesystem::path trace = folder.root() / "trace.csv";
  write_file(trace, run->trace_csv);
  print_lines(run->comparison_csv);

  const double planned_s = to_seconds(run->planned);
  const double measured_s = to_seconds(run->measured);
  if (run->tasks_undone > 0) {
    say(fmt::format("Tasks that failed, or need one that did: {}", count_text(run->tasks_undone)));
  } else {
    say(fmt::format("Makespan: planned {:.2f} s, measured {:.2f} s{}", planned_s, measured_s,
                    planned_s > 0 ? fmt::format(" ({:+.1f}%)", 100 * (measured_s / planned_s - 1)) : ""));
  }
  if (!run->files_folder.empty()) say("Files, by task: " + (folder.root() / run->files_folder).native());
  say("Trace, for `troupe recover`: " + trace.native());
}

}  // namespace troupe
