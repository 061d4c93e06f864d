#pragma once

#include <functional>

#include "actors/protocol/messages.hpp"
#include "actors/rehearsal/script.hpp"

namespace troupe {

/// The cause that an attempt reports in place of taking its node down.
inline constexpr std::string_view fatal_cause = "fatal sample";

/// One attempt at a scripted chunk. It reports when `ChunkAttempt` would, but works out how far it has come
/// in place of running, so a billion samples cost no more than ten.
class VirtualAttempt {
 public:
  /// What its node is like, and does for it.
  struct Host {
    bool fails = false;  ///< Every sample.
    bool lies = false;   ///< Every row is wrong.
    bool lacks_programs = false;
    std::function<FileRef(std::string name, std::string bytes)> keep;
    std::function<void(const ScriptKey&, Range)> on_side_effect;
  };

  /// `resumed` is the content of the order's `resume_from`.
  VirtualAttempt(std::shared_ptr<const Assign> order, const Script& script, const std::string* resumed,
                 const Host& host, Duration now);

  /// Takes effect from `now`. `slots` counts its own and those that help it.
  void set_pace(double speed, double slots, Duration now);
  void trim(std::uint64_t end, Duration now);
  void cancel(Duration now);

  /// When it will next report, unless it stands still.
  std::optional<Duration> due();
  /// To be called when it is due.
  Result report(Duration now);

  std::uint32_t cores() const { return order_->recipe->cores; }
  bool takes_help() const { return order_->parts > 1 && !plays_parts() && order_->experience.empty(); }

 private:
  bool plays_parts() const { return job_.shape == Shape::sequential && order_->shape == Shape::divisible; }
  bool has_state() const { return job_.shape == Shape::sequential && !plays_parts(); }
  std::uint64_t first_bad_sample() const;
  Result::Failed failure_at(std::uint64_t sample);
  void catch_up(Duration now);
  void begin_stretch(Duration now);
  double samples_per_s() const;
  double samples_to_next_report() const;
  std::string experience_of(std::uint64_t sample) const;
  Output yield(Range range);

  std::shared_ptr<const Assign> order_;
  ScriptKey key_;
  const ScriptedJob& job_;
  const Host& host_;
  double sample_s_;
  double luck_ = 1;  ///< Multiplies the time of the samples up to the next report.
  double speed_ = 0;
  double slots_ = 1;
  double startup_left_s_;
  std::uint64_t position_;  ///< The first sample that is not handed back.
  std::uint64_t end_;
  double progress_ = 0;  ///< Samples past `position_`.
  double target_ = 0;    ///< The progress of the next report.
  double saved_ = 0;     ///< The progress of the last checkpoint.
  double helped_s_ = 0;
  bool cancelled_ = false;
  bool spoilt_ = false;  ///< A sequence stays wrong after a wrong round.
  Digest state_hash_;
  Duration reported_at_;
  Duration caught_up_at_;
};

}  // namespace troupe
