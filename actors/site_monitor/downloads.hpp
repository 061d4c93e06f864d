#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "actors/protocol/channel.hpp"
#include "actors/site_monitor/site_io.hpp"

namespace troupe {

/// Brings the files that a node's chunks need into its cache, each once.
class Downloads {
 public:
  /// A file that did not arrive.
  struct Trouble {
    Digest hash;
    /// Empty the first time that a file is gone: a checkpoint may just have been replaced.
    std::optional<std::string> cause;
  };

  explicit Downloads(SiteIo& io) : io_(io) {}

  /// Whether the node has the file. If not, it will fetch it.
  bool want(const FileRef& file, Duration now);
  /// Has the next `want` fetch the file again if it is no longer in the cache.
  void forget_if_lost(const FileRef& file);
  std::optional<Trouble> on_piece(const Piece& piece, Duration now);
  void pump(Channel& channel, Duration now);
  /// Forgets the files that are under way, when a session ends.
  void abandon();

  /// Keeps the inputs of past jobs from filling the disk. `in_use` must be all that the node's chunks name.
  void evict_stale(const std::unordered_set<Digest>& in_use, Duration now);
  /// Whether a file has come into a full cache since the last call.
  bool take_crowded() { return std::exchange(crowded_, false); }

  bool busy() const { return !under_way_.empty(); }
  /// Bytes a second over the last transfer that was large enough to tell, once.
  std::optional<std::uint64_t> take_bandwidth() { return std::exchange(bandwidth_, std::nullopt); }

 private:
  struct Download {
    FileRef file;
    std::uint64_t requested = 0;
    std::uint64_t received = 0;
  };
  struct Cached {
    std::uint64_t size_bytes = 0;  ///< 0 for one that may not be evicted.
    Duration used_at{};
  };

  std::optional<Trouble> store(Download& download, const Piece& piece, Duration now);

  SiteIo& io_;
  std::unordered_map<Digest, Cached> cached_;
  std::uint64_t evictable_bytes_ = 0;
  bool crowded_ = false;
  std::unordered_set<Digest> evicted_large_;  ///< One that is needed again stays for good.
  std::unordered_map<Digest, Download> under_way_;
  std::deque<Digest> to_request_;
  std::unordered_set<Digest> missed_;
  std::uint32_t fetches_out_ = 0;
  Duration burst_start_{};
  std::uint64_t burst_bytes_ = 0;
  std::optional<std::uint64_t> bandwidth_;
};

}  // namespace troupe
