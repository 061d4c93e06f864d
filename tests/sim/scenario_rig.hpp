#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/base/files.hpp"
#include "sim/scenario/sources.hpp"

namespace troupe::test {

/// Files that a test wrote in memory, and otherwise those on disk.
struct MemorySources : Sources {
  std::string identify(const std::string& path, const Place& /*place*/) override { return path; }
  std::string read(const std::string& id) override { return files.contains(id) ? files[id] : read_file(id); }

  std::map<std::string, std::string> files;
};

struct TestTask {
  double runtime_s;
  std::vector<int> parents = {};
  int cores = 1;
  std::map<std::string, double> reads_mb = {};
  std::map<std::string, double> writes_mb = {};
};

/// The tasks are named t0, t1 and so on.
inline std::string dax_of(const std::vector<TestTask>& tasks) {
  std::string jobs;
  std::string edges;
  for (int number = 0; const TestTask& task : tasks) {
    const std::string id = "t" + std::to_string(number++);
    jobs += "<job id='" + id + "' name='x' runtime='" + std::to_string(task.runtime_s) + "' cores='" +
            std::to_string(task.cores) + "'>";
    for (const auto* files : {&task.reads_mb, &task.writes_mb}) {
      for (const auto& [name, size_mb] : *files) {
        jobs += "<uses file='" + name + "' link='" + (files == &task.reads_mb ? "input" : "output") +
                "' size='" + std::to_string(size_mb * 1e6) + "'/>";
      }
    }
    jobs += "</job>";
    for (const int parent : task.parents) {
      edges += "<child ref='" + id + "'><parent ref='t" + std::to_string(parent) + "'/></child>";
    }
  }
  return "<adag>" + jobs + edges + "</adag>";
}

/// A task that releases `width` others.
inline std::vector<TestTask> fork(double first_s, int width, double other_s) {
  std::vector<TestTask> tasks(width + 1, {other_s, {0}});
  tasks[0] = {first_s};
  return tasks;
}

}  // namespace troupe::test
