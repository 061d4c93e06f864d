#pragma once

#include <filesystem>

namespace troupe::test {

/// The folder that TROUPE_CORPUS names. Catch2 cannot skip a test, so one that calls this takes the hidden
/// tag
/// [.corpus], and tests/e2e/test_corpus.py runs or skips it.
std::filesystem::path corpus();

/// A new empty folder that goes away with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace troupe::test
