#include "actors/site_monitor/outbox.hpp"

namespace troupe {
namespace {

constexpr std::size_t window_bytes = 8 << 20;
constexpr std::size_t max_held_bytes = 48 << 20;

}  // namespace

void Outbox::add(Result result) {
  if (result.checkpoint) {
    // Only the newest checkpoint is worth sending. The result after the last sent may be half out.
    for (auto held = results_.upper_bound(sent_number_ + 1); held != results_.end();) {
      const auto& older = std::get<Result>(*held->second);
      held = older.checkpoint && older.attempt == result.attempt ? forget(held) : std::next(held);
    }
  }
  result.number = ++last_number_;
  const auto& message = results_[last_number_] = std::make_shared<const Message>(std::move(result));
  size_bytes_ += size_bytes(*message);
}

Outbox::Results::iterator Outbox::forget(Results::iterator result) {
  size_bytes_ -= size_bytes(*result->second);
  for (const FileRef& file : std::get<Result>(*result->second).files()) io_.release(file);
  return results_.erase(result);
}

void Outbox::on_stored(const Stored& stored) {
  unwritten_bytes_ -= std::min(stored.file_bytes, unwritten_bytes_);
  for (const std::uint64_t number : stored.numbers) {
    // One that is being sent again stays until it is whole, and is acknowledged again.
    if (const auto result = results_.find(number); result != results_.end() && number <= sent_number_)
      forget(result);
  }
}

void Outbox::rewind() {
  sent_number_ = file_ = offset_ = unwritten_bytes_ = 0;
  has_lost_result_ = false;
}

void Outbox::pump(Channel& channel) {
  if (has_lost_result_) return;
  for (auto next = results_.upper_bound(sent_number_); next != results_.end(); ++next) {
    if (channel.bytes_in_flight() >= window_bytes) return;
    sent_number_ = next->first - 1;
    const std::vector<FileRef> files = std::get<Result>(*next->second).files();
    while (file_ < files.size()) {
      if (channel.bytes_in_flight() >= window_bytes || unwritten_bytes_ >= upload_window_bytes) return;
      const FileRef& file = files[file_];
      const std::uint64_t size = std::min<std::uint64_t>(piece_bytes, file.size_bytes - offset_);
      try {
        channel.send(Piece{file.hash, offset_, io_.read_piece(file, offset_, size)});
      } catch (const OutputLost&) {
        forget(next);
        has_lost_result_ = true;
        return;
      }
      offset_ += size;
      unwritten_bytes_ += size;
      if (offset_ == file.size_bytes) {
        ++file_;
        offset_ = 0;
      }
    }
    channel.send(next->second);
    sent_number_ = next->first;
    file_ = 0;
  }
}

bool Outbox::full() const { return size_bytes_ > max_held_bytes; }

}  // namespace troupe
