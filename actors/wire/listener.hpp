#pragma once

#include <functional>
#include <memory>

#include "actors/protocol/events.hpp"
#include "actors/wire/socket_thread.hpp"
#include "actors/wire/ticket.hpp"

namespace troupe {

/// The coordinator's end of the wire: a ROUTER socket that admits only the ticket's holders, on its own
/// thread.
class Listener {
 public:
  /// With port 0 it prefers `last_port`, so that the tickets of an earlier run still work. Throws InputError.
  Listener(const Address& address, std::uint16_t last_port, const Credentials& credentials);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  std::uint16_t port() const;
  void start(std::function<void(CoordinatorEvent)> deliver);
  SocketThread& line() { return line_; }

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
  SocketThread line_;  ///< Ends before the loop goes.
};

}  // namespace troupe
