#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "sim/trace/read.hpp"

namespace troupe::test {

using Lines = std::vector<std::string>;

inline History history_of(std::string_view trace) {
  HistoryBuilder builder;
  read_trace(trace, "t", builder);
  return builder.finish();
}

/// Each task as "name [type] cores=N at READY/START/END took SECONDS <read >written", with an "at" for each
/// run and a "took" for each measurement. Times count from the first that the trace has.
inline Lines tasks_in(std::string_view trace) {
  const History history = history_of(trace);
  const auto since_start = [&](Duration time) { return to_seconds(time - history.first_start); };
  Lines lines;
  for (TaskId task = 0; task < history.size(); ++task) {
    const History::TaskFacts& facts = history.tasks[task];
    std::string& line = lines.emplace_back(facts.name);
    if (facts.type) line += fmt::format(" [{}]", history.type_names[*facts.type]);
    if (facts.cores != 1) line += fmt::format(" cores={}", facts.cores);
    for (const auto& [run, timing] : history.sightings[task]) {
      line += fmt::format(" at {}/{}/{}", since_start(timing.ready), since_start(timing.start),
                          since_start(timing.end));
    }
    for (const Measurement& each : history.measurements[task])
      line += fmt::format(" took {}", each.runtime_s);
    for (const FileId file : history.reads[task]) line += " <" + history.file_names[file];
    for (const FileId file : history.writes[task]) line += " >" + history.file_names[file];
  }
  return lines;
}

}  // namespace troupe::test
