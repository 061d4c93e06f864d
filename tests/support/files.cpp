#include "tests/support/files.hpp"

#include <catch2/catch.hpp>

#include <cstdlib>
#include <stdexcept>

namespace troupe::test {

std::filesystem::path corpus() {
  const char* folder = std::getenv("TROUPE_CORPUS");
  if (!folder) throw std::runtime_error("TROUPE_CORPUS is not set");
  return folder;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "troupe-test-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace troupe::test
