#include "actors/wire/sockets.hpp"

#include <atomic>
#include <cstring>
#include <utility>

namespace troupe {

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  constexpr int max_queued_messages = 65536;
  zmq::socket_t socket{context, type};
  socket.set(zmq::sockopt::sndhwm, max_queued_messages);
  socket.set(zmq::sockopt::rcvhwm, 1024);
  socket.set(zmq::sockopt::linger, 0);
  // ZeroMQ drops a connection over this size without a word, so it leaves room to refuse in words first.
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(2 * max_message_bytes));
  return socket;
}

SocketWatch::SocketWatch(zmq::context_t& context, zmq::socket_t& watched, int events)
    : watched_(watched.handle()), events_(context, zmq::socket_type::pair) {
  static std::atomic<std::uint64_t> count = 0;
  const std::string address = "inproc://watch-" + std::to_string(++count);
  if (zmq_socket_monitor(watched_, address.c_str(), events) != 0) throw zmq::error_t{};
  events_.set(zmq::sockopt::linger, 0);
  events_.set(zmq::sockopt::rcvhwm, 0);  // A full queue would block ZeroMQ's own thread.
  events_.connect(address);
}

SocketWatch::~SocketWatch() { zmq_socket_monitor(watched_, nullptr, 0); }

std::optional<SocketWatch::Event> SocketWatch::next() {
  const std::vector<zmq::message_t> frames = receive_frames(events_);
  if (frames.empty()) return std::nullopt;
  Event event;
  std::memcpy(&event.kind, frames[0].data(), sizeof event.kind);
  std::memcpy(&event.value, frames[0].data<char>() + sizeof event.kind, sizeof event.value);
  return event;
}

std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket) {
  std::vector<zmq::message_t> frames;
  for (zmq::message_t frame;
       (frames.empty() || frames.back().more()) && socket.recv(frame, zmq::recv_flags::dontwait);) {
    frames.push_back(std::exchange(frame, {}));
  }
  return frames;
}

void send_frames(zmq::socket_t& socket, std::initializer_list<std::string_view> frames) {
  for (const std::string_view& frame : frames) {
    const auto more = &frame + 1 == frames.end() ? zmq::send_flags::none : zmq::send_flags::sndmore;
    if (!socket.send(zmq::buffer(frame), more | zmq::send_flags::dontwait)) return;
  }
}

void wait_for_any(std::vector<zmq::pollitem_t>& items, std::chrono::milliseconds timeout) {
  // Being interrupted, as by SIGSTOP and SIGCONT, is no error: the caller looks at everything anyway.
  zmq_poll(items.data(), static_cast<int>(items.size()), timeout.count());
}

}  // namespace troupe
