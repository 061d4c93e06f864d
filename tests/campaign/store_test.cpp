#include <catch2/catch.hpp>

#include <bitset>
#include <random>

#include "campaign/store/reader.hpp"
#include "campaign/store/writer.hpp"
#include "tests/support/files.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a range set agrees with a bit set") {
  std::mt19937 random{5};  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  RangeSet set;
  std::bitset<64> bits;
  for (int step = 0; step < 3000; ++step) {
    const std::uint64_t first = random() % 64;
    const Range range{first, first + random() % std::min<std::uint64_t>(65 - first, 12)};
    std::bitset<64> mask;
    for (std::uint64_t sample = range.first; sample < range.end; ++sample) mask.set(sample);

    std::bitset<64> gaps;
    for (const Range gap : set.gaps(range)) {
      for (std::uint64_t sample = gap.first; sample < gap.end; ++sample) gaps.set(sample);
    }
    REQUIRE(gaps == (mask & ~bits));
    REQUIRE(set.count_in(range) == (mask & bits).count());
    REQUIRE(set.contains(range) == gaps.none());

    const bool adds = random() % 2 == 0;
    adds ? set.add(range) : set.remove(range);
    bits = adds ? bits | mask : bits & ~mask;
    REQUIRE(set.count() == bits.count());
  }
}

struct StoreFixture {
  StoreFixture() {
    reopen();
    Batch first{.plan =
                    std::make_shared<const Plan>(Plan{.experiments = {{.name = "e", .cells = {Cell{}}}}})};
    first.jobs.push_back({.id = job, .recipe = std::make_shared<const Recipe>(), .samples = 10});
    writer->commit(first);
  }

  Progress reopen() {
    std::vector<std::string> damage;
    writer.emplace(folder).check_integrity();
    return writer->recover(damage);
  }

  Batch result_with_file(Batch::Upload upload, const std::string& name) const {
    fs::create_directories(folder.incoming());
    write_file(upload_path(folder, upload), "content");
    const Range range{upload, upload + 1};
    const Output output{.files = {{range, {name, Digest::of("content"), 7}}}};
    return {.results = {{job, range, "node", std::make_shared<const Output>(output), "e/all", "", {upload}}}};
  }

  test::ScratchFolder scratch;
  RunFolder folder{scratch.path()};
  FolderLock lock{folder};
  Digest job{1, 2};
  std::optional<StoreWriter> writer;
};

TEST_CASE_METHOD(StoreFixture, "a crash between a commit and its move loses no file") {
  writer->commit(result_with_file(3, "deep/out.txt"));
  const fs::path final = folder.root() / "outputs/e/all/3";
  fs::rename(final, folder.incoming() / "3.folder");
  result_with_file(4, "never committed");

  CHECK(reopen().at(job).done.front() == Range{3, 4});
  CHECK(read_file(final / "deep/out.txt") == "content");
  CHECK_FALSE(fs::exists(folder.incoming()));
  CHECK_FALSE(fs::exists(folder.root() / "outputs/e/all/4"));
}

TEST_CASE_METHOD(StoreFixture, "files go with their results") {
  writer->commit(result_with_file(3, "out.txt"));
  CHECK(StoreReader{folder}.read_piece(Digest::of("content"), 3, 10) == "tent");
  writer->forget("e");
  CHECK_FALSE(fs::exists(folder.root() / "outputs"));
  CHECK(reopen().empty());
}

TEST_CASE_METHOD(StoreFixture, "clearing part of a failure keeps the rest") {
  writer->commit({.failures = {{job, {0, 10}, "node", "cause"}}});
  writer->commit({.cleared_failures = {{job, {4, 6}}}});
  CHECK(reopen().at(job).failed.gaps({0, 10}) == std::vector{Range{4, 6}});
  CHECK(StoreReader{folder}.failures(job).at(1).cause == "cause");
}

TEST_CASE("no file name leads outside its folder") {
  for (const char* bad : {"", "/etc/passwd", "../x", "a/../../x", "a/", ".", "a/./b"})
    CHECK_FALSE(is_contained_name(bad));
  CHECK(is_contained_name("a/..b/c d"));
  CHECK(cell_folder_name("../e", {.labels = {{"path", "../../x y"}}}) == "_._e/path=.._.._x_y-00000000");
}

}  // namespace
}  // namespace troupe
