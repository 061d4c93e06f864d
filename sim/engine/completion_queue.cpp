#include "sim/engine/completion_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "sim/engine/failure.hpp"

namespace troupe {
namespace {

int bits_for(TaskId tasks) { return static_cast<int>(std::bit_width(tasks | 1)); }

}  // namespace

CompletionQueue::CompletionQueue(TaskId tasks)
    : task_bits_(bits_for(tasks)), task_mask_((Key{1} << task_bits_) - 1), reach_(longest_task(tasks)) {}

Duration CompletionQueue::longest_task(TaskId tasks) {
  return std::min(end_of_time, Duration{static_cast<Duration::rep>(Tournament::vacant >> bits_for(tasks))}) -
         Duration{1};
}

void CompletionQueue::move_origin(Duration now, Duration length) {
  if (now + length >= end_of_time) throw EpisodeFailure("the episode would last over 3,000 years");
  if (length > reach_) {
    throw EpisodeFailure(fmt::format("a task would last over {} days, the limit in a workflow of this size",
                                     reach_ / std::chrono::days{1}));
  }
  keys_.subtract_from_all(static_cast<Key>((now - origin_).count()) << task_bits_);
  origin_ = now;
}

}  // namespace troupe
