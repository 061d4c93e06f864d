#include "actors/learner/learner_actor.hpp"

namespace troupe {
namespace {

/// Holds a training's shared table. Each round it has the streams played, merges their experience in stream
/// order, and so publishes the next table; now and then it hands back a checkpoint.
class LearnerHost : public Learner::base {
 public:
  LearnerHost(caf::actor_config& config, SlotContext context, AskForHelp ask_for_help)
      : Learner::base(config), context_(std::move(context)), ask_for_help_(std::move(ask_for_help)) {}

  behavior_type make_behavior() override {
    return {[this](const RunChunk& run) { run_span(*run.order, *run.control, context_, ask_for_help_); }};
  }

  void on_exit() override {
    context_.deliver = nullptr;
    ask_for_help_ = nullptr;
  }

 private:
  SlotContext context_;
  AskForHelp ask_for_help_;
};

}  // namespace

Learner spawn_learner(caf::actor_system& system, SlotContext context, AskForHelp ask_for_help) {
  return spawn_on_own_thread<LearnerHost>(system, std::move(context), std::move(ask_for_help));
}

}  // namespace troupe
