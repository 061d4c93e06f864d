#pragma once

#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "actors/protocol/messages.hpp"
#include "sim/base/files.hpp"

namespace troupe {

/// The thread that alone may touch a socket, and the queue that carries envelopes to it from the actors.
class SocketThread {
 public:
  SocketThread();
  SocketThread(const SocketThread&) = delete;
  SocketThread& operator=(const SocketThread&) = delete;
  ~SocketThread() { close(); }

  void start(std::function<void()> loop) { thread_ = std::thread{std::move(loop)}; }
  /// From any thread.
  void send(const Envelope& envelope);
  /// Gives what is queued a moment to leave, and waits for the loop to end.
  void close();

  // For the loop.
  /// Polls readable when there is something to take.
  int descriptor() const { return wake_.get(); }
  /// Empties the queue, and says whether the loop should go on.
  bool take(std::vector<Envelope>& envelopes);

 private:
  Descriptor wake_;
  std::mutex mutex_;
  std::vector<Envelope> envelopes_;
  bool open_ = true;
  std::thread thread_;
};

}  // namespace troupe
