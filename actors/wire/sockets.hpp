#pragma once

// What the coordinator's and the nodes' socket threads share.

#include <zmq.hpp>

#include <optional>
#include <vector>

#include "actors/wire/frames.hpp"
#include "actors/wire/ticket.hpp"

namespace troupe {

/// A socket with bounded queues and messages.
zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);

/// Reports what happens to a socket's connections.
class SocketWatch {
 public:
  struct Event {
    std::uint16_t kind = 0;   ///< A ZMQ_EVENT_ constant.
    std::uint32_t value = 0;  ///< For most, the connection's descriptor.
  };

  SocketWatch(zmq::context_t& context, zmq::socket_t& watched, int events);
  SocketWatch(const SocketWatch&) = delete;
  SocketWatch& operator=(const SocketWatch&) = delete;
  ~SocketWatch();

  void* handle() { return events_.handle(); }
  std::optional<Event> next();

 private:
  void* watched_;
  zmq::socket_t events_;
};

/// The frames of the next message; none if there is none.
std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket);
/// Never blocks. A message that finds the queue full is dropped, and its channel sends it again.
void send_frames(zmq::socket_t& socket, std::initializer_list<std::string_view> frames);
void wait_for_any(std::vector<zmq::pollitem_t>& items, std::chrono::milliseconds timeout);

}  // namespace troupe
