#pragma once

#include <functional>
#include <memory>

#include "actors/events.hpp"
#include "campaign/coordination/coordinator_options.hpp"
#include "campaign/node/site.hpp"
#include "campaign/store/batch.hpp"
#include "campaign/store/run_folder.hpp"
#include "campaign/store/status.hpp"

namespace troupe {

class NodeFiles;
class StoreWriter;

// The callbacks run on actors' threads, and whatever a pointer names must outlive the stage.

struct CoordinatorSetup {
  std::shared_ptr<const Plan> plan;
  std::vector<Workload*> workloads;
  Progress progress;
  CoordinatorOptions options;
  Batch first_batch;
  RunFolder folder;
  StoreWriter* store = nullptr;
  std::function<void(const Envelope&)> send;
  std::function<void(const Status&)> publish;
  /// A workload has found bad input that showed only once its jobs were made.
  std::function<void(const InputError&)> refuse;
};

struct SiteSetup {
  SiteOptions options;
  NodeFiles* files = nullptr;
  std::function<void(const Envelope&)> send;
  std::function<void(const Welcome&)> on_welcome;
  std::function<void(const SiteEnd&)> on_end;
};

/// The actors of one process: a coordinator, a site monitor, or both. It keeps CAF out of every other header.
class Stage {
 public:
  Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  void start(CoordinatorSetup setup);
  /// The site does nothing until it is told that it is connected.
  void start(SiteSetup setup);

  /// From any thread, once the actor is started.
  void tell_coordinator(CoordinatorEvent event);
  void tell_site(SiteEvent event);

  /// Cancels whatever runs, and returns once every actor has ended. Events are then ignored.
  void close();

 private:
  struct Cast;
  std::unique_ptr<Cast> cast_;
};

}  // namespace troupe
