#include "actors/site_monitor/downloads.hpp"

#include "sim/base/error.hpp"

namespace troupe {
namespace {

constexpr std::uint32_t max_fetches_out = 32;
constexpr std::uint64_t large_bytes = 32 << 20;
constexpr std::uint64_t crowded_bytes = 256 << 20;
constexpr Duration stale_after = std::chrono::seconds{10};

}  // namespace

bool Downloads::want(const FileRef& file, Duration now) {
  if (const auto cached = cached_.find(file.hash); cached != cached_.end()) {
    cached->second.used_at = now;
    return true;
  }
  if (under_way_.contains(file.hash)) return false;
  if (file.size_bytes == 0) io_.add_piece(file, 0, "");
  if (io_.has(file)) return cached_.emplace(file.hash, Cached{}).second;
  under_way_[file.hash] = {file};
  to_request_.push_back(file.hash);
  return false;
}

void Downloads::forget_if_lost(const FileRef& file) {
  const auto cached = cached_.find(file.hash);
  if (cached == cached_.end() || io_.has(file)) return;
  evictable_bytes_ -= cached->second.size_bytes;
  cached_.erase(cached);
}

void Downloads::pump(Channel& channel, Duration now) {
  while (!to_request_.empty() && fetches_out_ < max_fetches_out) {
    const auto found = under_way_.find(to_request_.front());
    if (found == under_way_.end() || found->second.requested == found->second.file.size_bytes) {
      to_request_.pop_front();
      continue;
    }
    Download& download = found->second;
    const auto size = std::min<std::uint64_t>(piece_bytes, download.file.size_bytes - download.requested);
    if (fetches_out_++ == 0) {
      burst_start_ = now;
      burst_bytes_ = 0;
    }
    channel.send(Fetch{download.file.hash, download.requested, static_cast<std::uint32_t>(size)});
    download.requested += size;
  }
}

std::optional<Downloads::Trouble> Downloads::on_piece(const Piece& piece, Duration now) {
  if (fetches_out_ > 0) --fetches_out_;
  burst_bytes_ += piece.bytes.size();
  constexpr std::uint64_t telling_bytes = 32 << 10;
  if (burst_bytes_ >= telling_bytes && now > burst_start_) {
    bandwidth_ =
        static_cast<std::uint64_t>(static_cast<double>(burst_bytes_) / to_seconds(now - burst_start_));
  }
  const auto found = under_way_.find(piece.hash);
  if (found == under_way_.end() || found->second.received != piece.offset) return std::nullopt;
  auto trouble = store(found->second, piece, now);
  if (trouble || cached_.contains(piece.hash)) under_way_.erase(found);
  return trouble;
}

std::optional<Downloads::Trouble> Downloads::store(Download& download, const Piece& piece, Duration now) {
  const FileRef& file = download.file;
  try {
    if (piece.bytes.size() != std::min<std::uint64_t>(piece_bytes, file.size_bytes - piece.offset)) {
      throw changed_copy(file);
    }
    io_.add_piece(file, piece.offset, piece.bytes);
  } catch (const Error& error) {
    if (missed_.insert(file.hash).second) return Trouble{file.hash};
    return Trouble{file.hash, error.what()};
  }
  download.received += piece.bytes.size();
  if (download.received == file.size_bytes) {
    const std::uint64_t evictable = evicted_large_.contains(file.hash) ? 0 : file.size_bytes;
    cached_[file.hash] = {evictable, now};
    evictable_bytes_ += evictable;
    crowded_ = evictable_bytes_ > crowded_bytes;
  }
  return std::nullopt;
}

void Downloads::abandon() {
  under_way_.clear();
  to_request_.clear();
  fetches_out_ = 0;
}

void Downloads::evict_stale(const std::unordered_set<Digest>& in_use, Duration now) {
  std::erase_if(cached_, [&](const auto& entry) {
    const Cached& cached = entry.second;
    if (cached.size_bytes == 0 || now - cached.used_at < stale_after || in_use.contains(entry.first))
      return false;
    io_.evict(entry.first);
    if (cached.size_bytes > large_bytes) evicted_large_.insert(entry.first);
    evictable_bytes_ -= cached.size_bytes;
    return true;
  });
}

}  // namespace troupe
