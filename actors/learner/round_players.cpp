#include "actors/learner/round_players.hpp"

#include <thread>
#include <utility>

namespace troupe {

using namespace std::chrono_literals;

template <class Condition>
void RoundPlayers::wait_until(Condition condition) {
  // Waking a thread takes about as long as a merge, so a short wait is spent awake.
  const auto sleep_at = std::chrono::steady_clock::now() + 300us;
  while (!condition() && std::chrono::steady_clock::now() < sleep_at) std::this_thread::yield();
  if (condition()) return;
  std::unique_lock lock{mutex_};
  ++sleepers_;
  while (!condition()) changed_.wait_for(lock, 2ms);  // A recall does not notify.
  --sleepers_;
}

void RoundPlayers::wake() {
  if (sleepers_ == 0) return;
  const std::scoped_lock lock{mutex_};
  changed_.notify_all();
}

bool RoundPlayers::play_part(std::unique_ptr<Sequence::Player>& player) {
  const std::size_t part = next_part_++;
  if (part >= experience_.size()) return false;
  try {
    // Only while it holds a part may a thread read the sequence.
    if (!player) player = sequence_->make_player();
    if (!abandoned_) player->play(round_, static_cast<std::uint32_t>(part), experience_[part]);
  } catch (...) {
    const std::scoped_lock lock{mutex_};
    if (!failure_ || part < failed_part_)
      std::tie(failure_, failed_part_) = std::pair{std::current_exception(), part};
  }
  if (--parts_left_ == 0) wake();
  return true;
}

bool RoundPlayers::play_round(std::uint64_t round, Output& output, const std::function<bool()>& go_on) {
  round_ = round;
  parts_left_ = experience_.size();
  next_part_ = 0;
  wake();
  while (play_part(learners_player_)) {
    if (!go_on()) abandoned_ = true;
  }
  if (parts_left_ > 0) wait_until([&] { return parts_left_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (abandoned_) return false;
  sequence_->merge(round, experience_, output);
  return true;
}

void RoundPlayers::release() {
  released_ = true;
  wake();
}

void RoundPlayers::help(const Control& recall) {
  std::unique_ptr<Sequence::Player> player;
  while (!released_ && !recall.cancelled()) {
    const auto start = std::chrono::steady_clock::now();
    if (play_part(player)) {
      helped_ns_ += std::chrono::nanoseconds{std::chrono::steady_clock::now() - start}.count();
      continue;
    }
    wait_until([&] { return next_part_ < experience_.size() || released_ || recall.cancelled(); });
  }
}

}  // namespace troupe
