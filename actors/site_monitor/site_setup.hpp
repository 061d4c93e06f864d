#pragma once

#include <functional>

#include "actors/site_monitor/site.hpp"

namespace troupe {

class NodeFiles;

/// What the site monitor's actor is started with. The callbacks run on its thread, and whatever a pointer
/// names must outlive it.
struct SiteSetup {
  SiteOptions options;
  NodeFiles* files = nullptr;
  std::function<void(const Envelope&)> send;
  std::function<void(const Welcome&)> on_welcome;
  std::function<void(const SiteEnd&)> on_end;
};

}  // namespace troupe
