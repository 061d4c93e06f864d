#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "sim/base/files.hpp"

namespace troupe {

/// This very program with the libraries and the loader that it runs on, as a folder that works anywhere on a
/// Linux machine of the same kind. It is the same whether this is a build folder, a package or a bundle.
class Bundle {
 public:
  static constexpr std::string_view entry = "bin/troupe";
  static constexpr std::string_view library_folder = "lib/troupe";

  struct File {
    std::string path;  ///< Within the bundle.
    std::uint64_t size_bytes = 0;
    Descriptor source;  ///< Held open, so that a rebuild meanwhile changes nothing. The entry has none.
  };

  /// Opens the files at the first call. Throws Error if one cannot be read.
  static const Bundle& of_this_program();

  /// Follows the content, so that a folder of this name holds this build.
  const std::string& name() const { return name_; }
  const std::vector<File>& files() const { return files_; }
  void read(const File& file, const ByteSink& sink) const;

  void write_into(const std::filesystem::path& folder) const;

 private:
  Bundle();

  std::string entry_script_;
  std::vector<File> files_;
  std::string name_;
};

/// Call first in `main`. Does nothing unless the program was started from a bundle.
void adapt_to_bundle();

}  // namespace troupe
