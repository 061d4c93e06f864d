#include "campaign/store/privacy.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <utility>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

mode_t mode_of(const fs::path& path) {
  std::error_code gone;
  return static_cast<mode_t>(fs::symlink_status(path, gone).permissions() & fs::perms::mask);
}

/// With an access list, the group's bits no longer say what the group may do.
bool has_access_list(const fs::path& path) {
  return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

}  // namespace

Privacy::Privacy(const fs::path& destination) : destination_(fs::weakly_canonical(destination)) {
  struct stat status{};
  const bool inherits = stat(destination_.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0;
  group_ = inherits ? status.st_gid : getegid();
  for (fs::path folder = destination_; seen_folders_.insert(folder).second;) folder = folder.parent_path();
}

void Privacy::add(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  const bool is_folder = S_ISDIR(status.st_mode);
  const bool group_may = (status.st_mode & (is_folder ? S_IXGRP : S_IRGRP)) != 0;
  const bool others_may = (status.st_mode & (is_folder ? S_IXOTH : S_IROTH)) != 0;
  if (group_may && others_may) return;
  const bool keeps_group = group_may && status.st_gid == group_ && !has_access_list(path);
  const mode_t mask = mask_ | S_IRWXO | (keeps_group ? 0 : S_IRWXG);
  if (std::exchange(mask_, mask) != mask) cause_ = path;
}

void Privacy::add_source(const fs::path& file) {
  add(file);
  std::error_code no_folder;  // A pipe has none.
  fs::path folder = fs::canonical(file, no_folder).parent_path();
  for (; seen_folders_.insert(folder).second; folder = folder.parent_path()) add(folder);
}

bool Privacy::close_destination() const {
  const mode_t mode = mode_of(destination_);
  const bool is_too_open = (mode & mask_) != 0;
  if (is_too_open && chmod(destination_.c_str(), mode & ~mask_) != 0) {
    throw_file_error(destination_,
                     fmt::format("cannot make this folder as private as {}", printable(cause_.native())));
  }
  close_entries(destination_, mask_);
  return is_too_open;
}

void close_entries(const fs::path& folder, mode_t mask) {
  if (mask == 0) return;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(folder, no_folder)) {
    if (!entry.is_symlink()) chmod(entry.path().c_str(), mode_of(entry.path()) & ~mask);
  }
}

mode_t mode_of_extract(const RunFolder& folder, const fs::path& file) {
  Privacy privacy{fs::absolute(file).parent_path()};
  privacy.add_source(folder.database());
  return 0666 & ~privacy.mask();
}

}  // namespace troupe
