#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <unordered_set>

#include "campaign/store/run_folder.hpp"

namespace troupe {

/// Finds who must be kept out of a folder, so that no copy in it is more open than its source.
class Privacy {
 public:
  /// `destination` is the folder that gets the copies. It must exist.
  explicit Privacy(const std::filesystem::path& destination);

  /// Keeps out whoever cannot read this file, or cannot enter a folder on the way to it. Folders that also
  /// hold the destination do not count, as they guard the copies too.
  void add_source(const std::filesystem::path& file);

  /// The permission bits that copies must lack, as in a umask.
  mode_t mask() const { return mask_; }
  /// The file or folder that last added to the mask.
  const std::filesystem::path& cause() const { return cause_; }

  /// Takes the mask from the destination and the entries right in it. Returns whether the destination itself
  /// changed, and throws Error if it should but cannot.
  bool close_destination() const;

 private:
  void add(const std::filesystem::path& path);

  std::filesystem::path destination_;
  gid_t group_ = 0;  ///< Of new files in the destination.
  std::unordered_set<std::string> seen_folders_;
  mode_t mask_ = 0;
  std::filesystem::path cause_;
};

/// Takes `mask` from each entry of a folder that this user owns.
void close_entries(const std::filesystem::path& folder, mode_t mask);

/// The mode for a new `file` that shows what a run folder holds, such as its report.
mode_t mode_of_extract(const RunFolder& folder, const std::filesystem::path& file);

}  // namespace troupe
