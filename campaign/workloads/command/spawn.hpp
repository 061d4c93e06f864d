#pragma once

#include <sys/types.h>

#include <functional>
#include <span>

#include "sim/base/files.hpp"

// All but `Pipe`, `SocketPair` and `throw_cannot_start` may run in a fork of a process with threads, so they
// neither allocate nor take a lock.

namespace troupe {

/// Throws Error with the words for `errno`.
[[noreturn]] void throw_cannot_start();

/// Reading or writing the end that this process keeps never blocks.
struct Pipe {
  enum class Direction : bool { to_child, from_child };
  explicit Pipe(Direction direction);

  Descriptor own_end;
  Descriptor child_end;
};

struct SocketPair {
  SocketPair();

  Descriptor own_end;
  Descriptor child_end;
};

struct SpawnRequest {
  char** arguments;  ///< The first is looked up in this process's PATH.
  char** environment;
  const char* folder;           ///< Empty for this process's own.
  bool new_session = false;     ///< Otherwise it leads a new process group in this session.
  bool survives_crash = false;  ///< Otherwise it is killed with the thread that started it.
};

struct Spawned {
  pid_t process = -1;  ///< If positive it must be waited for, even after an error.
  int error = 0;       ///< The `errno` of a program that could not start.
};

/// Starts a program with no signal blocked. `prepare` runs in the new process, in its folder but still in
/// this one's memory, and returns false, with `errno` set, to give up.
Spawned spawn_process(const SpawnRequest& request, const std::function<bool()>& prepare);

/// Makes `descriptors` this process's 0, 1, 2 and so on, and closes all others.
void keep_only_descriptors(std::span<int> descriptors);

}  // namespace troupe
