#include "sim/scenario/object_cache.hpp"

#include <catch2/catch.hpp>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

namespace troupe {
namespace {

struct CountingCache {
  std::shared_ptr<const void> get(int key, std::size_t size_bytes = 10) {
    return cache.find_or_make(std::to_string(key), [&] {
      ++made;
      return ObjectCache::Object{std::make_shared<int>(key), size_bytes};
    });
  }

  ObjectCache cache{100};
  std::atomic<int> made = 0;
};

TEST_CASE_METHOD(CountingCache, "past its budget, a cache lets go of what was used longest ago") {
  const std::weak_ptr oldest = get(0);
  const auto in_use = get(1);
  const std::weak_ptr used_again = get(2);
  for (int key = 3; key < 10; ++key) get(key);
  get(2);
  CHECK_FALSE(oldest.expired());
  for (int key = 10; key < 15; ++key) get(key);
  CHECK(oldest.expired());
  CHECK_FALSE(used_again.expired());
  CHECK(get(1) == in_use);
  CHECK(made == 15);
  get(0);
  CHECK(made == 16);
}

TEST_CASE_METHOD(CountingCache, "a cache holds one scenario's objects however large, and makes each once") {
  CHECK_THROWS(
      cache.find_or_make("0", []() -> ObjectCache::Object { throw std::runtime_error("bad file"); }));
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (int turn = 0; turn < 1000; ++turn) get(turn % 5, 1000);
    }};
  }
  threads.clear();
  CHECK(made == 5);
}

}  // namespace
}  // namespace troupe
