#include "actors/coordinator/journal.hpp"

#include <utility>

namespace troupe {

void Journal::add(Batch::Change change) {
  if (!gathering_) gathering_ = std::make_shared<Batch>();
  gathering_->changes.push_back(std::move(change));
}

void Journal::when_durable(std::function<void()> action) {
  if (idle()) return action();
  (gathering_ ? after_gathering_ : after_committing_).push_back(std::move(action));
}

void Journal::hold(const Digest& hash, const std::shared_ptr<const std::string>& bytes) {
  held_[hash] = {bytes, batch_number()};
}

void Journal::pin(const FileRef& state) {
  const std::string* bytes = in_memory(state.hash);
  pinned_.emplace(state.hash, bytes ? *bytes : io_.read_file(state));
}

void Journal::unpin(const FileRef& state) { pinned_.erase(pinned_.find(state.hash)); }

const std::string* Journal::in_memory(const Digest& hash) const {
  if (const auto held = held_.find(hash); held != held_.end()) return held->second.bytes.get();
  const auto pinned = pinned_.find(hash);
  return pinned == pinned_.end() ? nullptr : &pinned->second;
}

void Journal::flush() {
  if (!gathering_ || committing_) return;
  committing_ = true;
  after_committing_ = std::exchange(after_gathering_, {});
  io_.commit(std::exchange(gathering_, nullptr));
}

void Journal::on_committed() {
  committing_ = false;
  ++committed_;
  std::erase_if(held_, [&](const auto& entry) { return is_durable(entry.second.batch_number); });
  for (const auto& action : std::exchange(after_committing_, {})) action();
}

}  // namespace troupe
