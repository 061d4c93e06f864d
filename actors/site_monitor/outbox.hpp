#pragma once

#include <map>
#include <memory>

#include "actors/protocol/channel.hpp"
#include "actors/site_monitor/site_io.hpp"

namespace troupe {

/// A node's results, from when they are finished until the coordinator has made them durable.
class Outbox {
 public:
  explicit Outbox(SiteIo& io) : io_(io) {}

  void add(Result result);
  void on_stored(const Stored& stored);
  /// The next session starts with all that is not known to be stored.
  void rewind();

  /// Sends results, each behind its files, as far as the channel's window allows.
  void pump(Channel& channel);

  bool empty() const { return results_.empty(); }
  /// Whether slots should wait, as memory is bounded and the coordinator is slow or away.
  bool full() const;
  /// Whether a result was dropped because its file is gone. Then nothing is sent until `rewind`.
  bool has_lost_result() const { return has_lost_result_; }

 private:
  using Results = std::map<std::uint64_t, std::shared_ptr<const Message>>;
  Results::iterator forget(Results::iterator result);

  SiteIo& io_;
  bool has_lost_result_ = false;
  Results results_;
  std::size_t size_bytes_ = 0;
  std::uint64_t last_number_ = 0;
  std::uint64_t sent_number_ = 0;
  std::uint64_t unwritten_bytes_ = 0;  ///< Of the pieces that this session has sent.
  // How far the next result's files have been sent.
  std::size_t file_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace troupe
