#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>

namespace troupe {

/// Changes whenever a file is written, replaced, linked or given other permissions.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t size_bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;
  std::uint64_t links = 0;
  std::uint32_t mode = 0;

  static FileStamp of(const struct stat& status) {
    const auto nanoseconds = [](timespec time) {
      return std::int64_t{time.tv_sec % (1LL << 33)} * 1'000'000'000 + time.tv_nsec;
    };
    return {status.st_ino,   status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim),
            status.st_nlink, status.st_mode};
  }
  /// Of a link itself, not its target. All zero if there is no such file.
  static FileStamp at(const std::filesystem::path& path) {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0 ? of(status) : FileStamp{};
  }
  bool operator==(const FileStamp&) const = default;
};

}  // namespace troupe
