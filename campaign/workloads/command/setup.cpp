#include "campaign/workloads/command/setup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "sim/base/files.hpp"
#include "sim/base/shell.hpp"

namespace troupe {
namespace {

/// Reads a file and deletes it.
std::string take_file(const std::string& path) {
  if (!std::filesystem::exists(path)) throw Error("`setup` failed: it left the shell, by `exit` or `exec`");
  chmod(path.c_str(), 0600);  // Whatever umask `setup` has set.
  std::string bytes = read_file(path);
  std::filesystem::remove(path);
  return bytes;
}

}  // namespace

Surroundings Surroundings::of_node() {
  Surroundings own;
  for (char** variable = environ; *variable; ++variable) own.environment.emplace_back(*variable);
  return own;
}

std::shared_ptr<const Surroundings> NodeSetup::surroundings(const std::string& line, const Digest& key,
                                                            NodeStorage& storage, const Run& run) {
  const std::scoped_lock lock{mutex_};
  if (surroundings_ && is_whole()) return surroundings_;
  surroundings_.reset();
  // Programs may still be running from an earlier folder.
  folder_ = storage.scratch() / fmt::format("setup-{}-{}", key.hex(), runs_);
  const std::string script = fmt::format(R"({}
    troupe_line=$1 troupe_file=$2; set --
    eval "$troupe_line" && command -p env -0 >|"$troupe_file.env" && {{ {}; }} >|"$troupe_file.state")",
                                         find_module_line, ProcessState::report_line);
  const char* shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  run({shell, "-c", script, "setup", line, folder_}, folder_);

  Surroundings left{.state = ProcessState::parse(take_file(folder_.native() + ".state"))};
  const std::string listed = take_file(folder_.native() + ".env");
  for (std::size_t at = 0; at < listed.size(); at += left.environment.back().size() + 1)
    left.environment.emplace_back(&listed[at]);
  files_.assign(1, folder_);
  for (const auto& entry : std::filesystem::recursive_directory_iterator{
           folder_, std::filesystem::directory_options::skip_permission_denied})
    files_.push_back(entry.path());
  ++runs_;
  return surroundings_ = std::make_shared<const Surroundings>(std::move(left));
}

void NodeSetup::doubt() {
  const std::scoped_lock lock{mutex_};
  trusted_until_ = {};
}

bool NodeSetup::is_whole() {
  const FileStamp stamp = FileStamp::at(folder_);
  const auto start = std::chrono::steady_clock::now();
  if (stamp == folder_stamp_ && start < trusted_until_) return true;
  if (std::ranges::any_of(files_, [](const auto& file) { return FileStamp::at(file) == FileStamp{}; }))
    return false;
  folder_stamp_ = stamp;
  // However many files there are, looking at them takes a thousandth of the time.
  trusted_until_ = start + 1000 * (std::chrono::steady_clock::now() - start);
  return true;
}

}  // namespace troupe
