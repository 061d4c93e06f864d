#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sim/base/time.hpp"
#include "sim/random/random.hpp"

namespace troupe {

class VirtualProcess;

/// The virtual fleet's clock. Events run in order of time, and then in the order in which they were planned.
class VirtualTimeline {
 public:
  using Action = std::function<void()>;

  Duration now() const { return now_; }
  /// With an `owner`, the action waits while that is frozen, and is dropped if it dies.
  void at(Duration time, Action action, VirtualProcess* owner = nullptr);
  /// Runs the next event, unless there is none by `limit`.
  bool step(Duration limit);

 private:
  struct Planned {
    Action action;
    VirtualProcess* owner = nullptr;
  };
  struct Entry {
    Duration time{};
    std::uint64_t turn = 0;
    std::size_t planned = 0;

    bool operator<(const Entry& other) const {
      return time != other.time ? time > other.time : turn > other.turn;
    }
  };

  Duration now_{};
  std::uint64_t turns_ = 0;
  std::vector<Entry> heap_;
  std::vector<Planned> planned_;
  std::vector<std::size_t> free_;
};

/// A coordinator or a node, from its start to its death. It must outlive the timeline's last step.
class VirtualProcess {
 public:
  explicit VirtualProcess(VirtualTimeline& timeline) : timeline_(timeline), born_at_(timeline.now()) {}
  virtual ~VirtualProcess() = default;

  bool alive() const { return alive_; }
  bool frozen() const { return frozen_; }
  virtual void set_frozen(bool frozen);

 protected:
  /// Counts from the process's start.
  Duration clock() const { return timeline_.now() - born_at_; }
  void after(Duration delay, VirtualTimeline::Action action) {
    timeline_.at(timeline_.now() + delay, std::move(action), this);
  }
  void die() { alive_ = false; }

 private:
  friend class VirtualTimeline;

  VirtualTimeline& timeline_;
  Duration born_at_;
  bool alive_ = true;
  bool frozen_ = false;
  std::vector<VirtualTimeline::Action> waiting_;
};

/// A stream of random numbers. Each source of chance has its own, so that one more fault leaves the others as
/// they were.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::uint32_t stream) : draws_(Draws{seed}(stream).bits) {}

  Draw operator()() { return draws_(drawn_++); }
  bool chance(double probability) { return probability > 0 && (*this)().chance(probability); }
  /// From `low` to `high`, both included.
  std::uint32_t between(std::uint32_t low, std::uint32_t high) {
    return low + (*this)().below(high - low + 1);
  }
  Duration up_to(Duration most) { return from_seconds((*this)().uniform() * to_seconds(most)); }

 private:
  Draws draws_;
  std::uint32_t drawn_ = 0;
};

}  // namespace troupe
