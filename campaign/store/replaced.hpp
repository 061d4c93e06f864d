#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "campaign/store/run_folder.hpp"

namespace troupe {

/// A new folder replaced/N/ of a run folder, for what would otherwise be deleted. It is made on first use.
class ReplacedFolder {
 public:
  explicit ReplacedFolder(RunFolder run) : run_(std::move(run)) {}

  bool is_used() const { return !root_.empty(); }
  const std::filesystem::path& root();

  /// Moves a file or folder here, if it exists, and returns its new place. `path` is relative to the run
  /// folder.
  std::optional<std::filesystem::path> take(const std::filesystem::path& path);

  /// Copies the stored results of these experiments here and moves their files, which makes this a run
  /// folder of its own. Does nothing if they have neither.
  void take_experiments(const std::set<std::string>& experiments);

 private:
  void copy_store(const std::set<std::string>& experiments);

  RunFolder run_;
  std::filesystem::path root_;
};

}  // namespace troupe
