#include "actors/worker/node_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "campaign/store/run_folder.hpp"
#include "campaign/work/file_hash.hpp"
#include "sim/base/error.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const fs::path& path, const std::string& action) {
  throw Error(Place::in(path.native()), "cannot " + action + ": " + errno_text());
}

/// Also where a user's program has left folders that may not be written.
void remove_tree(const fs::path& folder) {
  std::error_code error;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (entry->is_directory(error) && !entry->is_symlink(error)) remove_tree(entry->path());
    error.clear();
  }
  fs::remove_all(folder, error);
}

/// With the host's name, since the work folder may be shared while its locks are not.
std::string folder_prefix() { return "troupe-node-" + host_name() + "-"; }

/// A node's lock is on its folder itself, as a lock file would be missing while that is made or removed.
Descriptor open_folder(const fs::path& folder) {
  return Descriptor{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

/// A killed node cannot clean up, but its lock goes with it.
void remove_abandoned(const fs::path& work_folder) {
  const std::string prefix = folder_prefix();
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(work_folder, unreadable)) {
    const std::string name = entry.path().filename();
    struct stat status{};
    if (!name.starts_with(prefix) || name.size() != prefix.size() + 6) continue;
    const Descriptor folder = open_folder(entry.path());
    if (!folder || fstat(folder.get(), &status) != 0 || status.st_uid != geteuid()) continue;
    if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0) remove_tree(entry.path());
  }
}

}  // namespace

NodeFiles::NodeFiles(const fs::path& work_folder, std::optional<fs::path> run_inputs)
    : work_folder_(fs::absolute(work_folder)), run_inputs_(std::move(run_inputs)) {
  if (run_inputs_) run_inputs_ = fs::absolute(*run_inputs_);
  remove_abandoned(work_folder_);
}

NodeFiles::~NodeFiles() {
  shared_.clear();
  if (!root_.empty()) remove_tree(root_);
}

const fs::path& NodeFiles::root() {
  const std::scoped_lock lock{root_mutex_};
  if (!root_.empty()) return root_;
  std::error_code told_below;
  fs::create_directories(work_folder_, told_below);
  std::string name;
  // Until it is locked, a node that is starting may take the folder for abandoned.
  do {
    name = work_folder_ / (folder_prefix() + "XXXXXX");
    if (!mkdtemp(name.data())) fail(work_folder_, "make a folder for the node (see --work-dir)");
    root_lock_ = open_folder(name);
    if (!root_lock_ && errno != ENOENT) fail(name, "open the node's folder");
    flock(root_lock_.get(), LOCK_EX);
  } while (!fs::exists(name));
  return root_ = name;
}

const fs::path& NodeFiles::whole_root() {
  const fs::path& folder = root();
  const std::scoped_lock lock{root_mutex_};
  std::error_code told_below;
  fs::create_directories(work_folder_, told_below);
  if (mkdir(folder.c_str(), 0700) == 0) {
    root_lock_ = open_folder(folder);
    flock(root_lock_.get(), LOCK_EX);
  }
  // While it was gone, another user may have taken its name.
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
    throw Error(Place::in(folder.native()), "the node's folder was deleted, and cannot be made again");
  for (const char* part : {"cache", "kept", "scratch"}) fs::create_directory(folder / part);
  return folder;
}

std::optional<fs::path> NodeFiles::find(const FileRef& input) {
  if (run_inputs_ && fs::exists(*run_inputs_ / input.hash.hex())) return *run_inputs_ / input.hash.hex();
  if (fs::path copy = cached(input.hash); fs::exists(copy)) return copy;
  return std::nullopt;
}

fs::path NodeFiles::path(const FileRef& input) {
  if (auto found = find(input)) return std::move(*found);
  throw InputLost("the node's copy of '" + input.name + "' was deleted");
}

std::string NodeFiles::read(const FileRef& input) { return read_file(path(input)); }

bool NodeFiles::has(const FileRef& file) { return find(file).has_value(); }

void NodeFiles::add_piece(const FileRef& file, std::uint64_t offset, std::string_view bytes) {
  if (offset == 0) whole_root();
  if (file.size_bytes == 0) return write_file(cached(file.hash), "", 0555);
  const fs::path part = root() / "cache" / "part";
  if (offset == 0) {
    unlink(part.c_str());
    download_ = Descriptor{open(part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0555)};
    download_hash_.emplace();
  }
  if (!download_ || !write_all(download_.get(), bytes)) fail(part, "write in the node's cache");
  download_hash_->add(bytes);
  if (offset + bytes.size() < file.size_bytes) return;
  download_ = {};
  if (download_hash_->digest() != file.hash) throw changed_copy(file);
  if (rename(part.c_str(), cached(file.hash).c_str()) != 0) fail(part, "write in the node's cache");
}

void NodeFiles::evict(const Digest& hash) { unlink(cached(hash).c_str()); }

FileRef NodeFiles::keep(std::string name, const fs::path& file) {
  const auto described = hash_file(file, std::move(name));
  if (!described) fail(file, "read the file");
  const fs::path target = kept(described->hash);
  const std::scoped_lock lock{mutex_};
  if (rename(file.c_str(), target.c_str()) != 0) {
    whole_root();
    fs::rename(file, target);
  }
  ++kept_uses_[described->hash];
  return *described;
}

std::string NodeFiles::read_piece(const FileRef& file, std::uint64_t offset, std::size_t size) {
  const Descriptor source{open(kept(file.hash).c_str(), O_RDONLY | O_CLOEXEC)};
  if (!source && errno == ENOENT) throw OutputLost("the output '" + file.name + "' was deleted");
  auto bytes = source ? read_at(source.get(), offset, size) : std::nullopt;
  if (!bytes) fail(kept(file.hash), "read the output '" + file.name + "'");
  return std::move(*bytes);
}

void NodeFiles::release(const FileRef& file) {
  const fs::path target = kept(file.hash);
  const std::scoped_lock lock{mutex_};
  if (--kept_uses_[file.hash] > 0) return;
  kept_uses_.erase(file.hash);
  unlink(target.c_str());
}

void* NodeFiles::shared_object(const Digest& key, std::shared_ptr<void> (*make)()) {
  const std::scoped_lock lock{mutex_};
  std::shared_ptr<void>& object = shared_[key];
  if (!object) object = make();
  return object.get();
}

}  // namespace troupe
