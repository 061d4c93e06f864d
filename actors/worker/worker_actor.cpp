#include "actors/worker/worker_actor.hpp"

namespace troupe {
namespace {

/// Runs a slot's chunks: episodes in this process, or the user's command. When idle, it plays a learner's
/// streams.
class WorkerHost : public Worker::base {
 public:
  WorkerHost(caf::actor_config& config, SlotContext context)
      : Worker::base(config), runner_(std::in_place, std::move(context)) {}

  behavior_type make_behavior() override {
    return {
        [this](const RunChunk& run) { runner_->run(*run.order, *run.control); },
        [](const HelpLearner& help) { help.play(); },
    };
  }

  void on_exit() override { runner_.reset(); }

 private:
  std::optional<ChunkRunner> runner_;
};

}  // namespace

Worker spawn_worker(caf::actor_system& system, SlotContext context) {
  return spawn_on_own_thread<WorkerHost>(system, std::move(context));
}

}  // namespace troupe
