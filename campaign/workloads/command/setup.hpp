#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "campaign/workloads/command/process_state.hpp"
#include "campaign/workloads/command/scratch.hpp"

namespace troupe {

/// What programs inherit: the node's own surroundings, or those that a `setup` line left.
struct Surroundings {
  std::vector<std::string> environment;  ///< Each is "NAME=value".
  std::optional<ProcessState> state;

  static Surroundings of_node();
};

/// One `setup` line on one node. Its folder stays, so that it can build a program and put it in the PATH.
class NodeSetup {
 public:
  /// Runs the command that it is given in the folder that it is given, and throws if that fails.
  using Run = std::function<void(const std::vector<std::string>&, const std::filesystem::path&)>;

  /// Runs the line the first time, and again if files that it left have been deleted.
  std::shared_ptr<const Surroundings> surroundings(const std::string& line, const Digest& key,
                                                   NodeStorage& storage, const Run& run);
  /// Has the next call look at every file, as after a program has failed.
  void doubt();

 private:
  bool is_whole();

  std::mutex mutex_;
  std::shared_ptr<const Surroundings> surroundings_;
  int runs_ = 0;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> files_;
  FileStamp folder_stamp_;
  std::chrono::steady_clock::time_point trusted_until_;
};

}  // namespace troupe
