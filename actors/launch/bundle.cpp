#include "actors/launch/bundle.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <nss.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "campaign/work/digest.hpp"
#include "sim/base/error.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

// The search path is an argument of the loader and not a variable, so that users' programs inherit nothing.
// $ORIGIN is the loader's word for the program's folder, whose own name might hold the separator ':'.
constexpr std::string_view entry_script = R"(#!/bin/sh
# Starts Troupe on the C library that it came with.
troupe_entry=$0
if [ -h "$0" ]; then troupe_entry=$(readlink -f -- "$0"); fi
case $troupe_entry in /*) ;; *) troupe_entry=./$troupe_entry ;; esac
troupe_files=${{troupe_entry%/*}}/../{0}
exec "$troupe_files/{1}" --library-path '$ORIGIN' "$troupe_files/troupe" "$@"
)";

/// The kernel names no interpreter when the loader is itself the program that it started.
bool started_from_bundle() { return getauxval(AT_BASE) == 0; }

fs::path this_program() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system's interface.
  return started_from_bundle() ? reinterpret_cast<const char*>(getauxval(AT_EXECFN)) : "/proc/self/exe";
}

/// Each under the name that it was asked for by, and so will be asked for again.
std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        // The program has no name, the kernel's own object no folder, and name services belong to the host.
        const fs::path path{object->dlpi_name};
        if (path.has_parent_path() && !path.filename().native().starts_with("libnss_"))
          static_cast<std::vector<fs::path>*>(found)->push_back(path);
        return 0;
      },
      &paths);
  std::ranges::sort(paths, {}, [](const fs::path& path) { return path.filename(); });
  return paths;
}

Bundle::File open_file(const fs::path& source, const std::string& name) {
  Descriptor file{open(source.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    throw Error(Place::in(source.native()), "cannot read this part of Troupe: " + errno_text());
  return {fmt::format("{}/{}", Bundle::library_folder, name), static_cast<std::uint64_t>(status.st_size),
          std::move(file)};
}

}  // namespace

const Bundle& Bundle::of_this_program() {
  static const Bundle bundle;
  return bundle;
}

Bundle::Bundle() {
  files_.push_back(open_file(this_program(), "troupe"));
  for (const fs::path& library : loaded_libraries()) {
    const std::string name = library.filename();
    files_.push_back(open_file(library, name));
    if (name.starts_with("ld-") || name.starts_with("ld64."))
      entry_script_ = fmt::format(entry_script, library_folder, name);
  }
  // Last, so that a folder which has it has all.
  files_.push_back({std::string{entry}, entry_script_.size()});

  Hasher hasher;
  for (const File& file : files_) read(file, [&](std::string_view bytes) { hasher.add(bytes); });
  name_ = "bundle-" + hasher.digest().hex().substr(0, 16);
}

void Bundle::read(const File& file, const ByteSink& sink) const {
  if (!file.source) return sink(entry_script_);
  constexpr std::uint64_t block_bytes = 1 << 18;
  for (std::uint64_t offset = 0; offset < file.size_bytes; offset += block_bytes) {
    const std::size_t size = std::min(block_bytes, file.size_bytes - offset);
    const auto piece = read_at(file.source.get(), offset, size);
    if (!piece || piece->size() != size) throw Error("cannot read Troupe's own file " + file.path);
    sink(*piece);
  }
}

void Bundle::write_into(const fs::path& folder) const {
  for (const File& file : files_) {
    const fs::path path = folder / file.path;
    fs::create_directories(path.parent_path());
    write_file(path, [&](const ByteSink& sink) { read(file, sink); }, 0777);
  }
}

void adapt_to_bundle() {
  if (!started_from_bundle()) return;
  prctl(PR_SET_NAME, "troupe");  // Else `top` shows the loader.
  // These two are built into the C library. Any other would be the host's, made for the host's C library.
  __nss_configure_lookup("hosts", "files dns");
}

}  // namespace troupe
