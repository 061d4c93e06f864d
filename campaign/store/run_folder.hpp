#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "campaign/work/digest.hpp"
#include "sim/base/files.hpp"
#include "sim/settings/value.hpp"

namespace troupe {

/// Where things are in a run folder.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path database() const { return root_ / "campaign.db"; }
  std::filesystem::path ticket() const { return root_ / "ticket"; }
  std::filesystem::path log() const { return root_ / "troupe.log"; }
  std::filesystem::path lock() const { return root_ / "lock"; }
  std::filesystem::path inputs() const { return root_ / "inputs"; }
  std::filesystem::path input(const Digest& hash) const { return inputs() / hash.hex(); }
  /// Files on their way in. Nothing here counts until the store names it.
  std::filesystem::path incoming() const { return root_ / "incoming"; }

  /// "process 12 on host" while a coordinator holds the folder.
  std::optional<std::string> holder() const;

  /// False once this process's lock is gone from the path, as when the folder was deleted or moved. Another
  /// run may have the path by then, so a coordinator asks before it writes.
  bool is_held_by_this_process() const;
  /// Throws Error if it is not.
  void require_held() const;

  /// Other commands reach the coordinator through files, which needs no port and works across the hosts
  /// that share the folder. A request is a table with `do`, such as { do = "stop" }.
  void post_request(const Value& request) const;
  std::vector<Value> take_requests() const;

 private:
  std::filesystem::path root_;
};

/// Makes this process the folder's one coordinator, or throws InputError naming the one that is.
class FolderLock {
 public:
  explicit FolderLock(const RunFolder& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Call every second or so. Some cluster file systems keep locks per host; other hosts then go by this.
  void renew() const;

 private:
  Descriptor file_;
};

std::string host_name();

}  // namespace troupe
