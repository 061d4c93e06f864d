#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "actors/launch/provider.hpp"
#include "actors/launch/roster.hpp"
#include "campaign/node/stopwatch.hpp"

namespace troupe {

/// Carries out one source's `Pilots` through its `Provider`, on a thread of its own, so that a slow host or
/// scheduler holds up nothing else. It starts nothing before the first `follow`.
class Pool {
 public:
  using Dismiss = std::function<void(const std::string& node)>;

  Pool(RosterEntry entry, const Rendezvous& rendezvous, Dismiss dismiss);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  void follow(std::shared_ptr<const Demand> demand);
  /// As `Pilots::release`.
  void release(const std::string& pilot);
  /// Lets all its nodes finish their samples and go.
  void remove();
  /// Begins to end the pilots, as `Provider::close`. Only the first call counts.
  void close(bool may_resume);
  void wait_until_closed();

  const NodeSource& source() const { return source_; }
  SourceState state() const;
  QueuedSlots queued() const;

 private:
  void run();
  /// Returns whether to go on at once.
  bool step(const Demand& demand);
  void survey();
  void submit();
  void report_trouble(const std::string& subject, const std::string& cause, Duration next_try_in);
  void publish();

  const NodeSource source_;
  const Dismiss dismiss_;
  const Stopwatch clock_;
  std::atomic<bool> closing_ = false;

  // Only the thread uses these.
  std::unique_ptr<Provider> provider_;
  Pilots pilots_;
  std::string trouble_;
  bool has_stepped_ = false;  ///< The first step can only survey.
  bool has_submitted_ = false;

  mutable std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable changed_;
  std::shared_ptr<const Demand> demand_;
  std::vector<std::string> releases_;
  bool may_resume_ = true;
  SourceState state_;
  QueuedSlots queued_;

  std::thread thread_;
};

}  // namespace troupe
