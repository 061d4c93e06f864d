#include "tools/cli/command.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "sim/base/error.hpp"
#include "sim/base/files.hpp"
#include "tools/cli/console.hpp"

namespace troupe {

std::vector<std::unique_ptr<Command>>& commands() {
  static std::vector<std::unique_ptr<Command>> all;
  return all;
}

void print(std::string_view data) {
  if (write_all(STDOUT_FILENO, data)) return;
  if (errno == EPIPE) std::_Exit(0);
  throw Error("cannot write to standard output: " + errno_text());
}

void print_lines(std::string_view lines) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  is_terminal ? print(printable_lines(lines)) : print(lines);
}

}  // namespace troupe
