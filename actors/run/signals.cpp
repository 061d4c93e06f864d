#include "actors/run/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

namespace troupe {
namespace {

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup the user has asked to outlive the terminal.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

void watch(int stop, const std::function<void(int)>& on_signal) {
  const sigset_t signals = watched_signals();
  const Descriptor source{signalfd(-1, &signals, SFD_CLOEXEC)};
  std::array<pollfd, 2> waiting{{{stop, POLLIN, 0}, {source.get(), POLLIN, 0}}};
  bool interrupted = false;
  while (true) {
    if (poll(waiting.data(), waiting.size(), -1) < 0) continue;
    if (waiting[0].revents != 0) return;
    signalfd_siginfo caught{};
    if (read(source.get(), &caught, sizeof caught) <= 0) continue;
    if (caught.ssi_signo == SIGINT && std::exchange(interrupted, true)) std::_Exit(130);
    on_signal(static_cast<int>(caught.ssi_signo));
  }
}

}  // namespace

void SignalWatch::block() {
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

SignalWatch::SignalWatch(std::function<void(int)> on_signal)
    : stop_(eventfd(0, EFD_CLOEXEC)), thread_(watch, stop_.get(), std::move(on_signal)) {}

SignalWatch::~SignalWatch() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

}  // namespace troupe
