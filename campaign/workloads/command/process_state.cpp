#include "campaign/workloads/command/process_state.hpp"

#include <sys/stat.h>

#include <csignal>
#include <sstream>

#include "sim/base/error.hpp"

namespace troupe {

ProcessState ProcessState::parse(const std::string& report) {
  ProcessState state;
  std::istringstream lines{report};
  lines >> std::oct >> state.umask >> std::dec >> state.niceness;
  std::size_t resource = 0;  // The kernel lists the limits in the order of their numbers.
  for (std::string line; std::getline(lines, line);) {
    std::istringstream values{line.substr(line.find(':') + 1)};
    if (line.starts_with("SigIgn:")) values >> std::hex >> state.ignored_signals;
    if (line.starts_with("Cpus_allowed_list:")) {
      for (int first = 0; values >> first; values.ignore()) {
        int last = first;
        if (values.peek() == '-') values.ignore() >> last;
        for (int processor = first; processor <= last; ++processor) CPU_SET(processor, &state.processors);
      }
    }
    if (!line.starts_with("Max ") || resource == state.limits.size()) continue;
    constexpr int name_width = 25;
    std::string soft;
    std::string hard;
    values.ignore(name_width) >> soft >> hard;
    const auto amount = [](const std::string& text) -> rlim_t {
      return text == "unlimited" ? RLIM_INFINITY : std::stoull(text);
    };
    const rlimit& limit = state.limits[resource] = {amount(soft), amount(hard)};
    rlimit own{};
    getrlimit(static_cast<int>(resource), &own);
    if (own.rlim_cur != limit.rlim_cur || own.rlim_max != limit.rlim_max)
      state.changed_limits |= 1U << resource;
    ++resource;
  }
  if (resource < state.limits.size()) throw Error("cannot read the limits that `setup` left from /proc");
  return state;
}

// The shell that reached this state had the node's rights, so none of these calls can be denied.
void ProcessState::adopt() const {
  ::umask(umask);
  setpriority(PRIO_PROCESS, 0, niceness);
  if (CPU_COUNT(&processors) > 0) sched_setaffinity(0, sizeof processors, &processors);
  for (int number = 1; number < NSIG; ++number) {
    if ((ignored_signals >> (number - 1) & 1) != 0) std::signal(number, SIG_IGN);
  }
  for (std::size_t resource = 0; resource < limits.size(); ++resource) {
    if ((changed_limits >> resource & 1) != 0) setrlimit(static_cast<int>(resource), &limits[resource]);
  }
}

}  // namespace troupe
