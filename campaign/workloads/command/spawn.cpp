#include "campaign/workloads/command/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "sim/base/error.hpp"

namespace troupe {
namespace {

[[noreturn]] void become_program(const SpawnRequest& request, const std::function<bool()>& prepare,
                                 volatile int& error) {
  request.new_session ? setsid() : setpgid(0, 0);
  if (!request.survives_crash) prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if ((*request.folder == '\0' || chdir(request.folder) == 0) && prepare()) {
    // Another thread's fork may hold a freshly copied program open for a moment.
    for (int tries = 0; tries < 1000; ++tries) {
      execvpe(request.arguments[0], request.arguments, request.environment);
      if (errno != ETXTBSY) break;
      usleep(2000);
    }
  }
  error = errno;
  _exit(127);
}

}  // namespace

void throw_cannot_start() { throw Error("cannot start a process: " + errno_text()); }

Pipe::Pipe(Direction direction) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_cannot_start();
  own_end = Descriptor{ends[direction == Direction::from_child ? 0 : 1]};
  child_end = Descriptor{ends[direction == Direction::from_child ? 1 : 0]};
  fcntl(own_end.get(), F_SETFL, O_NONBLOCK);
}

SocketPair::SocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_cannot_start();
  own_end = Descriptor{ends[0]};
  child_end = Descriptor{ends[1]};
}

// posix_spawn cannot set the parent-death signal, limits or a umask. Boost.Process can, but it allocates,
// which a supervisor must not.
[[gnu::noinline]] Spawned spawn_process(const SpawnRequest& request, const std::function<bool()>& prepare) {
  volatile int error = 0;
  const pid_t process = vfork();  // NOLINT(bugprone-unsafe-functions): see above.
  if (process == 0) become_program(request, prepare, error);
  return {process, process < 0 ? errno : error};
}

void keep_only_descriptors(std::span<int> descriptors) {
  const int count = static_cast<int>(descriptors.size());
  // Copied out of the way first, as one may have the number that another is to get.
  for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD, count);
  for (int number = 0; number < count; ++number) dup2(descriptors[number], number);
  closefrom(count);
}

}  // namespace troupe
