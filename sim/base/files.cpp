#include "sim/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sim/base/error.hpp"

namespace troupe {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::optional<std::string> read_at(int descriptor, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t count =
        pread(descriptor, &bytes[filled], size - filled, static_cast<off_t>(offset + filled));
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count == 0) break;
    if (count > 0) filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

void throw_file_error(const std::filesystem::path& path, const std::string& action) {
  constexpr std::array wrong_path{EACCES, EEXIST, EISDIR, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, EPERM, EROFS};
  const bool is_bad_input = std::ranges::count(wrong_path, errno) > 0;
  const std::string cause = action + ": " + errno_text();
  if (is_bad_input) throw InputError(Place::in(path.native()), cause);
  throw Error(Place::in(path.native()), cause);
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  errno = error.value();
  if (error) throw_file_error(path, "cannot make the folder");
  if (access(path.c_str(), R_OK | W_OK | X_OK) != 0) throw_file_error(path, "cannot write in the folder");
}

std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes) {
  const auto refuse = [&](const std::string& cause) { return InputError(Place::in(path.native()), cause); };
  const auto check_size = [&](std::uint64_t size) {
    if (size > max_bytes) throw refuse(fmt::format("the file is over the limit of {} MiB", max_bytes >> 20));
  };
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw refuse("cannot read the file: " + errno_text());
  check_size(status.st_size);

  std::string bytes;
  bytes.reserve(status.st_size);
  std::array<char, 65536> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw refuse("cannot read the file: " + errno_text());
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes, unsigned mode) {
  write_file(path, [&](const ByteSink& sink) { sink(bytes); }, mode);
}

void write_file(const std::filesystem::path& path, const std::function<void(const ByteSink&)>& produce,
                unsigned mode) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) throw Error(Place::in(path.native()), "cannot write the file: " + errno_text());
  };
  struct stat status{};
  const bool exists = lstat(path.c_str(), &status) == 0;
  const bool in_place = exists && !S_ISREG(status.st_mode);
  if (exists) mode &= status.st_mode | S_IRWXU;
  const std::string target = in_place ? path.string() : fmt::format("{}.{}.part", path.native(), gettid());
  try {
    const Descriptor file{open(target.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode)};
    check(static_cast<bool>(file));
    produce([&](std::string_view bytes) { check(write_all(file.get(), bytes)); });
    check(in_place || rename(target.c_str(), path.c_str()) == 0);
  } catch (...) {
    if (!in_place) unlink(target.c_str());
    throw;
  }
}

}  // namespace troupe
