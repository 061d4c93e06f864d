#include "actors/wire/socket_thread.hpp"

#include <sys/eventfd.h>

namespace troupe {

SocketThread::SocketThread() : wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void SocketThread::send(const Envelope& envelope) {
  const std::scoped_lock lock{mutex_};
  if (!open_) return;
  if (envelopes_.empty()) eventfd_write(wake_.get(), 1);
  envelopes_.push_back(envelope);
}

void SocketThread::close() {
  {
    const std::scoped_lock lock{mutex_};
    open_ = false;
    eventfd_write(wake_.get(), 1);
  }
  if (thread_.joinable()) thread_.join();
}

bool SocketThread::take(std::vector<Envelope>& envelopes) {
  envelopes.clear();
  const std::scoped_lock lock{mutex_};
  eventfd_t ignored = 0;
  if (!envelopes_.empty()) eventfd_read(wake_.get(), &ignored);
  envelopes.swap(envelopes_);
  return open_;
}

}  // namespace troupe
