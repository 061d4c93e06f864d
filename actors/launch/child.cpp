#include "actors/launch/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_untaken_bytes = 16 << 20;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot start a process: " + errno_text());
    reading = Descriptor{ends[0]};
    writing = Descriptor{ends[1]};
  }

  Descriptor reading;
  Descriptor writing;
};

struct Start {
  char** arguments;
  char** environment;
  const char* folder;
  std::array<int, 3> standard;
  bool survives_crash;
  volatile int error = 0;
};

/// Runs in the parent's memory, so it must neither allocate nor take a lock.
[[noreturn]] void become_tool(Start& start) {
  setsid();
  if (!start.survives_crash) prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int& descriptor : start.standard) descriptor = fcntl(descriptor, F_DUPFD, 3);
  for (int number = 0; number < 3; ++number) dup2(start.standard[number], number);
  closefrom(3);
  if (*start.folder == '\0' || chdir(start.folder) == 0)
    execvpe(start.arguments[0], start.arguments, start.environment);
  start.error = errno;
  _exit(127);
}

[[gnu::noinline]] pid_t spawn(Start& start) {
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot set the parent-death signal.
  const pid_t process = vfork();
  if (process == 0) become_tool(start);
  if (process < 0) start.error = errno;
  return process;
}

Descriptor without_blocking(Descriptor pipe) {
  fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  return pipe;
}

/// One read takes all that a pipe can hold.
void drain(Descriptor& pipe, std::string& untaken, CappedLog& last) {
  if (!pipe) return;
  std::array<char, 65536> block;
  const ssize_t size = read(pipe.get(), block.data(), block.size());
  if (size == 0) pipe = {};
  if (size <= 0) return;
  std::string bytes{block.data(), static_cast<std::size_t>(size)};
  std::erase(bytes, '\r');  // ssh ends its own lines as a terminal does.
  last.add(bytes);
  if (untaken.size() < max_untaken_bytes) untaken += bytes;
}

}  // namespace

Child::Child(const Invocation& invocation) : program_(invocation.arguments.front()) {
  std::vector<char*> arguments;
  arguments.reserve(invocation.arguments.size() + 1);
  for (const std::string& word : invocation.arguments) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  std::vector<char*> environment;
  for (char** variable = environ; *variable; ++variable) {
    if (!invocation.hides_variable || !invocation.hides_variable(*variable)) environment.push_back(*variable);
  }
  environment.push_back(nullptr);

  Pipe input;
  Pipe output;
  Pipe error;
  Start start{arguments.data(),
              environment.data(),
              invocation.folder.c_str(),
              {input.reading.get(), output.writing.get(), error.writing.get()},
              invocation.survives_crash};
  process_ = spawn(start);
  if (start.error != 0) {
    if (process_ > 0) waitpid(process_, nullptr, 0);
    errno = start.error;
    throw Error(fmt::format("cannot run {}: {}", program_, errno_text()));
  }
  input_pipe_ = without_blocking(std::move(input.writing));
  output_pipe_ = without_blocking(std::move(output.reading));
  error_pipe_ = without_blocking(std::move(error.reading));
}

Child::~Child() {
  if (status_) return;
  kill(-process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool Child::pump(std::chrono::milliseconds patience) {
  if (status_) return false;
  std::array<pollfd, 3> pipes{{{sending() ? input_pipe_.get() : -1, POLLOUT, 0},
                               {output_pipe_.get(), POLLIN, 0},
                               {error_pipe_.get(), POLLIN, 0}}};
  if (!output_pipe_ && !error_pipe_) patience = std::min(patience, 1ms);  // Its end is moments away.
  if (input_ends_ && !sending()) input_pipe_ = {};
  poll(pipes.data(), pipes.size(), static_cast<int>(patience.count()));
  if (pipes[0].revents != 0) {
    const ssize_t size = write(input_pipe_.get(), unsent_.data(), unsent_.size());
    if (size >= 0 || errno != EAGAIN) unsent_.erase(0, size < 0 ? unsent_.size() : size);
    if (input_ends_ && !sending()) input_pipe_ = {};
  }
  // Before reading, so that nothing printed before its end is missed.
  if (int status = 0; waitpid(process_, &status, WNOHANG) != 0) status_ = status;
  drain(output_pipe_, output_, last_output_);
  drain(error_pipe_, errors_, last_errors_);
  return !status_;
}

std::string Child::complaint() const {
  const std::string ending = !status_                ? "is stuck"
                             : WIFSIGNALED(*status_) ? fmt::format("ended by signal {}", WTERMSIG(*status_))
                                                     : fmt::format("exited with {}", WEXITSTATUS(*status_));
  std::string words = last_errors_.last_lines();
  if (words.empty()) words = last_output_.last_lines();
  return fmt::format("{} {}{}{}", program_, ending, words.empty() ? "" : ":", words);
}

std::string run_tool(const Invocation& invocation, std::chrono::seconds patience) {
  Child child{invocation};
  child.end_input();
  for (const auto give_up_at = std::chrono::steady_clock::now() + patience; child.pump(50ms);) {
    if (std::chrono::steady_clock::now() > give_up_at)
      throw ToolTimeout(fmt::format("after {}, {}", duration_text(patience), child.complaint()));
  }
  if (!child.succeeded()) throw ToolFailure(child.complaint());
  return child.take_output();
}

}  // namespace troupe
