#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

namespace troupe {

/// Lets the main thread, which is no actor, wait for word from actors and signals.
template <class Event>
class Inbox {
 public:
  void post(Event event) {
    const std::scoped_lock lock{mutex_};
    events_.push_back(std::move(event));
    posted_.notify_one();
  }

  std::optional<Event> take(std::chrono::milliseconds patience) {
    std::unique_lock lock{mutex_};
    if (!posted_.wait_for(lock, patience, [&] { return !events_.empty(); })) return std::nullopt;
    Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Event> events_;
};

}  // namespace troupe
