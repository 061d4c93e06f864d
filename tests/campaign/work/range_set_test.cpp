#include "campaign/work/range_set.hpp"

#include <catch2/catch.hpp>

#include <bitset>
#include <random>

namespace troupe {
namespace {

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

TEST_CASE("ranges that touch become one, up to the largest number") {
  RangeSet set;
  set.add({10, 20});
  set.add({30, UINT64_MAX});
  set.add({20, 25});
  set.add({9, 3});
  set.remove({40, 35});
  CHECK(set.front() == Range{10, 25});
  CHECK(set.run_from(12) == Range{12, 25});
  CHECK(set.run_from(25).empty());
  CHECK(set.gaps({0, UINT64_MAX}) == std::vector<Range>{{0, 10}, {25, 30}});
  CHECK(set.count() == UINT64_MAX - 15);
  set.remove({0, UINT64_MAX});
  CHECK(set.empty());
}

}  // namespace
}  // namespace troupe
