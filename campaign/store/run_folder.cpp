#include "campaign/store/run_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

namespace troupe {
namespace {

namespace fs = std::filesystem;

constexpr std::time_t lease_s = 15;

struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

std::string written_holder(int file) { return read_at(file, 0, 512).value_or(""); }

const std::string& this_holder() {
  static const std::string holder = fmt::format("process {} on {}", getpid(), host_name());
  return holder;
}

bool leased_elsewhere(int file) {
  const std::string holder = written_holder(file);
  struct stat status{};
  return !holder.empty() && !holder.ends_with(" on " + host_name()) && fstat(file, &status) == 0 &&
         std::time(nullptr) - status.st_mtime < lease_s;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<std::string> RunFolder::holder() const {
  const Descriptor file{open(lock().c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  struct flock probe = whole_file();
  const bool locked = fcntl(file.get(), F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
  if (locked || leased_elsewhere(file.get())) return written_holder(file.get());
  return std::nullopt;
}

bool RunFolder::is_held_by_this_process() const {
  const Descriptor file{open(lock().c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
  return written_holder(file.get()) == this_holder();
}

void RunFolder::require_held() const {
  if (is_held_by_this_process()) return;
  throw Error(Place::in(root_.native()),
              "the run folder was deleted, moved or taken over while the campaign ran, so this run stops");
}

void RunFolder::post_request(const Value& request) const {
  fs::create_directory(root_ / "requests");
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  write_file(root_ / "requests" / fmt::format("{:020}-{}.json", now, getpid()), to_json(request), 0600);
}

std::vector<Value> RunFolder::take_requests() const {
  std::vector<fs::path> paths;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(root_ / "requests", no_folder)) {
    if (entry.path().extension() == ".json") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<Value> requests;
  for (const fs::path& path : paths) {
    struct stat status{};
    // A request can start programs, so in a folder that a group may write only the user's own count.
    const bool own = lstat(path.c_str(), &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0);
    const std::string text = own ? read_file(path) : "";
    fs::remove(path);
    if (own) requests.push_back(parse_json(text, path.native()));
  }
  return requests;
}

FolderLock::FolderLock(const RunFolder& folder)
    : file_(open(folder.lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (!file_) throw_file_error(folder.root(), "cannot write in the folder");
  const Place place = Place::in(folder.root().native());
  const struct flock claim = whole_file();
  const bool locked = fcntl(file_.get(), F_OFD_SETLK, &claim) == 0;
  if (!locked && errno != EAGAIN && errno != EACCES) {
    throw InputError(place, "this file system cannot lock files: " + errno_text());
  }
  if (!locked || leased_elsewhere(file_.get())) {
    throw InputError(place, fmt::format("another coordinator is running here ({}); `troupe stop` ends it",
                                        written_holder(file_.get())));
  }
  if (ftruncate(file_.get(), 0) != 0 || !write_all(file_.get(), this_holder())) {
    throw Error(place, "cannot write in the folder: " + errno_text());
  }
  std::error_code ignored;
  fs::remove_all(folder.root() / "requests", ignored);  // They were meant for an earlier coordinator.
}

FolderLock::~FolderLock() { [[maybe_unused]] const int ignored = ftruncate(file_.get(), 0); }

void FolderLock::renew() const { futimens(file_.get(), nullptr); }

}  // namespace troupe
