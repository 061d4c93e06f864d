#pragma once

#include <map>
#include <string>

#include "actors/protocol/messages.hpp"
#include "policies/dispatch/settings.hpp"

namespace troupe {

struct CoordinatorOptions {
  DispatchSettings dispatch;
  Build build;
  std::uint32_t run = 1;  ///< Random and not 0: tells this start of the coordinator from the others.
  /// Whether nodes may join. If not, work that the fleet cannot hold is an error rather than a wait.
  bool open_to_nodes = false;
  /// Whether the user may add nodes by hand, so that work which no node so far can start waits for one.
  bool awaits_nodes = false;
  Duration elapsed_before{};
  std::map<std::string, Duration> deadline_used;
  Value quorum_note;  ///< The note "quorum" that an earlier run left, or null.
};

}  // namespace troupe
