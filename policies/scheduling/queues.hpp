#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/engine/episode.hpp"

// Queues of ready tasks. Every operation takes constant time.

namespace troupe {

/// First come, first served.
class ArrivalQueue {
 public:
  ArrivalQueue() = default;
  explicit ArrivalQueue(TaskId tasks) : ring_(std::bit_ceil(tasks)), mask_(ring_.size() - 1) {}

  bool empty() const { return head_ == tail_; }
  TaskId front() const { return ring_[head_ & mask_]; }
  std::span<const TaskId> upcoming() const {
    const std::size_t first = head_ & mask_;
    return {ring_.data() + first, std::min(tail_ - head_, ring_.size() - first)};
  }
  void add(std::span<const TaskId> tasks) {
    for (const TaskId task : tasks) push(task);
  }
  void push(TaskId task) { ring_[tail_++ & mask_] = task; }
  void pop() { ++head_; }
  void clear() { head_ = tail_ = 0; }

 private:
  std::vector<TaskId> ring_;
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

/// The highest priority first, and among equals the first to come. Priorities are known in advance, so each
/// task has a place in their order. Equal ones share a bucket of places as a ring, and a three-level bitmap
/// marks the buckets that hold a task.
class PriorityQueue {
 public:
  PriorityQueue() = default;
  explicit PriorityQueue(std::span<const double> priorities);

  bool empty() const { return size_ == 0; }
  TaskId front() const { return places_[buckets_[best_].head]; }
  /// The front and, as a guess, those that will follow it.
  std::span<const TaskId> upcoming() const { return std::span{places_}.subspan(buckets_[best_].head); }

  void add(std::span<const TaskId> tasks) {
    for (const TaskId task : tasks) push(task);
  }

  void pop() {
    Bucket& bucket = buckets_[best_];
    bucket.head = bucket.after(bucket.head);
    --size_;
    if (bucket.head != bucket.tail) return;
    bucket.head = bucket.tail = bucket.first;
    const std::uint64_t low = low_[best_ >> 6] ^= bit(best_);
    if (low != 0) [[likely]] {
      best_ = lowest(best_ >> 6, low);
      return;
    }
    middle_[best_ >> 12] ^= bit(best_ >> 6);
    if (middle_[best_ >> 12] == 0) top_[best_ >> 18] ^= bit(best_ >> 12);
    best_ = empty() ? none() : find_best();
  }

  void clear() {
    while (!empty()) pop();
  }

 private:
  struct Bucket {
    std::uint32_t after(std::uint32_t place) const { return place + 1 == end ? first : place + 1; }

    std::uint32_t first;
    std::uint32_t end;
    std::uint32_t head = first;
    std::uint32_t tail = first;
  };

  static std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << (index & 63); }
  static std::size_t lowest(std::size_t word, std::uint64_t bits) {
    return word << 6 | static_cast<std::size_t>(__builtin_ctzll(bits));
  }
  std::size_t none() const { return buckets_.size() - 1; }

  void push(TaskId task) {
    const std::size_t index = bucket_of_[task];
    Bucket& bucket = buckets_[index];
    places_[bucket.tail] = task;
    bucket.tail = bucket.after(bucket.tail);
    low_[index >> 6] |= bit(index);
    middle_[index >> 12] |= bit(index >> 6);
    top_[index >> 18] |= bit(index >> 12);
    best_ = std::min(best_, index);
    ++size_;
  }

  std::size_t find_best() const {
    std::size_t index = 0;
    while (top_[index] == 0) ++index;
    index = lowest(index, top_[index]);
    index = lowest(index, middle_[index]);
    return lowest(index, low_[index]);
  }

  std::vector<TaskId> places_;
  std::vector<Bucket> buckets_;  ///< By falling priority, with an empty one at the end.
  std::vector<std::uint32_t> bucket_of_;
  std::vector<std::uint64_t> low_, middle_, top_;
  std::size_t best_ = 0;
  std::size_t size_ = 0;
};

/// Starts tasks from the front of `queue` until one finds no room. `choose(task)` gives a task's VM, or
/// `no_vm`.
template <bool Plain = false, bool MayBeLarge = true, class Queue, class Choose>
[[gnu::always_inline]] inline void fill_cores(Episode& episode, Queue& queue, Choose choose) {
  while (!queue.empty() && episode.fleet().idle_cores() > 0) {
    const TaskId task = queue.front();
    const VmId vm = choose(task);
    if (vm == no_vm) return;
    if constexpr (MayBeLarge) episode.expect(queue.upcoming());
    queue.pop();
    episode.start<Plain>(task, vm);
  }
}

}  // namespace troupe
