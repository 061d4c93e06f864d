#include "actors/rehearsal/virtual_slot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "actors/rehearsal/virtual_store.hpp"
#include "sim/random/random.hpp"

namespace troupe {
namespace {

/// Of a round's time, when its parts are played elsewhere.
constexpr double merge_share = 1e-4;
constexpr double rounding = 1e-9;

std::string state_of(const ScriptKey& key, const ScriptedJob& job, std::uint64_t position, bool spoilt) {
  std::string state = fmt::format("{} {} {}", key.job_id().hex(), position, spoilt);
  state.resize(std::max<std::size_t>(state.size(), job.state_bytes));
  return state;
}

}  // namespace

VirtualAttempt::VirtualAttempt(std::shared_ptr<const Assign> order, const Script& script,
                               const std::string* resumed, const Host& host, Duration now)
    : order_(std::move(order)),
      key_(ScriptKey::in(*order_->recipe)),
      job_(script[key_.index]),
      host_(host),
      sample_s_(job_.sample_s * (plays_parts()                ? 1.0 / job_.parts
                                 : order_->experience.empty() ? 1
                                                              : merge_share)),
      startup_left_s_(job_.startup_s),
      position_(order_->range.first),
      end_(order_->range.end),
      state_hash_(order_->resume_from ? order_->resume_from->hash : Digest{}),
      reported_at_(now),
      caught_up_at_(now) {
  if (job_.shape == Shape::sequential) {
    const std::uint64_t round = plays_parts() ? position_ / job_.parts : position_;
    spoilt_ = resumed && *resumed != state_of(key_, job_, round, false);
    insist(resumed ? !spoilt_ || *resumed == state_of(key_, job_, round, true) : round == 0,
           "a round starts from the wrong state");
    for (std::uint64_t part = 0; part < order_->experience.size(); ++part)
      insist(order_->experience[part] == experience_of(round * job_.parts + part),
             "a merge gets the wrong experience");
  } else if (resumed) {
    const std::string owner = key_.row(position_);
    insist(resumed->starts_with(owner), "a chunk starts from another's checkpoint");
    progress_ = saved_ = std::stod(resumed->substr(owner.size()));
  }
  if (!job_.replicate && !host_.lacks_programs) host_.on_side_effect(key_, order_->range);
  begin_stretch(now);
}

std::uint64_t VirtualAttempt::first_bad_sample() const {
  if (host_.fails || host_.lacks_programs) return position_;
  const std::uint64_t parts = plays_parts() ? job_.parts : 1;
  const Range bad{std::max(job_.bad_samples.first * parts, position_), job_.bad_samples.end * parts};
  const bool is_fatal_ahead = job_.fatal_sample && *job_.fatal_sample >= position_ && !plays_parts();
  return std::min(bad.empty() ? max_samples : bad.first, is_fatal_ahead ? *job_.fatal_sample : max_samples);
}

Result::Failed VirtualAttempt::failure_at(std::uint64_t sample) {
  const Range range{sample, sample + 1};
  if (host_.lacks_programs) return {range, "no such program", {}, FailedAt::start};
  if (host_.fails) return {range, "bad node"};
  if (sample == job_.fatal_sample) return {range, std::string{fatal_cause}};
  Result::Failed failed{range, fmt::format("bad sample in {} {}", position_, end_)};
  if (job_.writes_files) failed.files.push_back(host_.keep("log", failed.cause));
  return failed;
}

void VirtualAttempt::begin_stretch(Duration now) {
  reported_at_ = now;
  if (job_.variation == 0) return;
  const double samples =
      order_->shape == Shape::whole ? 1e18 : std::ceil(to_seconds(report_interval) / sample_s_);
  const double parts = has_state() ? job_.parts : 1;
  const double count = std::min(samples, static_cast<double>(end_ - position_)) * parts;
  luck_ = Draws{key_.index}(static_cast<std::uint32_t>(position_))
              .lognormal(job_.variation / std::sqrt(std::max(count, 1.0)));
}

double VirtualAttempt::samples_per_s() const {
  const double parts = takes_help() ? job_.parts : 1;
  return speed_ * parts / std::ceil(parts / slots_) / (sample_s_ * luck_);
}

void VirtualAttempt::catch_up(Duration now) {
  double passed_s = to_seconds(now - std::exchange(caught_up_at_, now));
  if (speed_ == 0) return;
  const double starting_s = std::min(passed_s, startup_left_s_);
  startup_left_s_ -= starting_s;
  passed_s -= starting_s;
  progress_ = std::max(progress_, std::min(progress_ + passed_s * samples_per_s(), target_));
  if (takes_help()) helped_s_ += passed_s * (job_.parts / std::ceil(job_.parts / slots_) - 1);
}

void VirtualAttempt::set_pace(double speed, double slots, Duration now) {
  catch_up(now);
  speed_ = speed;
  slots_ = slots;
}

void VirtualAttempt::trim(std::uint64_t end, Duration now) {
  catch_up(now);
  if (order_->shape != Shape::whole)
    end_ = std::clamp(end, position_ + static_cast<std::uint64_t>(std::ceil(progress_)), end_);
}

void VirtualAttempt::cancel(Duration now) {
  catch_up(now);
  cancelled_ = true;
  if (job_.is_process) startup_left_s_ = 0;
}

double VirtualAttempt::samples_to_next_report() const {
  const auto left = static_cast<double>(std::min(end_, first_bad_sample()) - position_);
  if (cancelled_) {
    if (job_.is_process) return progress_;
    const double steps = has_state() ? job_.parts : 1;  // A round is abandoned between two parts.
    return order_->shape == Shape::whole ? left : std::min(left, std::ceil(progress_ * steps) / steps);
  }
  if (order_->shape == Shape::whole)
    return job_.checkpoint_s > 0 ? std::min(left, saved_ + job_.checkpoint_s / sample_s_) : left;
  const double next = std::max(std::ceil(progress_), 1.0);
  if (!has_state() && samples_per_s() * to_seconds(slow_sample) <= 1) return std::min(left, next);
  const bool is_first = position_ == order_->range.first;
  const double interval_s = to_seconds(has_state() && is_first ? first_report_interval : report_interval);
  const double spent_s =
      to_seconds(caught_up_at_ - reported_at_) + (is_first ? startup_left_s_ - job_.startup_s : 0);
  return std::min(left, std::max(next, std::ceil(progress_ + (interval_s - spent_s) * samples_per_s())));
}

std::optional<Duration> VirtualAttempt::due() {
  if (speed_ == 0 && !cancelled_) return std::nullopt;
  if (speed_ == 0) {
    target_ = progress_;
    return caught_up_at_;
  }
  target_ = samples_to_next_report();
  return caught_up_at_ + from_seconds(startup_left_s_ + std::max(target_ - progress_, 0.0) / samples_per_s());
}

std::string VirtualAttempt::experience_of(std::uint64_t sample) const {
  return key_.row(sample) + "experience";
}

Output VirtualAttempt::yield(Range range) {
  Output output;
  if (plays_parts()) {
    for (std::uint64_t sample = range.first; sample < range.end; ++sample)
      output.records.push_back({.range = {sample, sample + 1}, .text = experience_of(sample)});
    return output;
  }
  spoilt_ = spoilt_ || host_.lies;
  for (std::uint64_t sample = range.first; job_.has_rows && sample < range.end; ++sample) {
    std::string row = key_.row(sample);
    if (spoilt_) row[0] = static_cast<char>(~row[0]);
    output.packed += row;
    if (job_.writes_files) output.files.push_back({{sample, sample + 1}, host_.keep("out", row)});
  }
  return output;
}

Result VirtualAttempt::report(Duration now) {
  catch_up(now);
  progress_ = target_;
  startup_left_s_ = 0;
  const std::uint64_t reached = position_ + static_cast<std::uint64_t>(progress_ + rounding);
  const bool has_failed = !cancelled_ && reached < end_ && reached == first_bad_sample();
  Result result{.attempt = order_->attempt,
                .job = order_->job,
                .range = {position_, position_},
                .last = cancelled_ || has_failed || reached >= end_};
  if (order_->shape == Shape::whole && !result.last) {
    saved_ = progress_;
    result.checkpoint = {position_,
                         host_.keep("checkpoint", fmt::format("{}{}", key_.row(position_), saved_))};
    return result;
  }
  if (has_failed) result.failed = failure_at(reached);
  const bool keeps = order_->shape == Shape::whole ? reached >= end_ : !(has_failed && has_state());
  if (keeps) result.range.end = reached;
  result.output = std::make_shared<const Output>(yield(result.range));
  if (has_state() && !result.range.empty()) {
    result.state = std::make_shared<const std::string>(state_of(key_, job_, reached, spoilt_));
    result.from = std::exchange(state_hash_, Digest::of(*result.state));
    result.helped = from_seconds(std::exchange(helped_s_, 0));
  }
  const Duration took = now - reported_at_;
  // A program's start-up cannot be told from its samples.
  if (position_ == order_->range.first && job_.shape != Shape::whole)
    result.startup = std::min(from_seconds(job_.startup_s), took);
  result.busy = std::max(took - result.startup, Duration{1});
  position_ = reached;
  progress_ = 0;
  begin_stretch(now);
  return result;
}

}  // namespace troupe
