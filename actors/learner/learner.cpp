#include "actors/learner/learner.hpp"

#include <utility>

#include "campaign/workloads/kinds.hpp"
#include "sim/base/stopwatch.hpp"

namespace troupe {
namespace {

/// Shorter rounds lose more to handing parts around than they gain.
constexpr Duration shareable_round = std::chrono::microseconds{100};

/// Lets a sequence's rounds be run like any samples.
class RoundRunner : public StatefulRunner {
 public:
  RoundRunner(const Assign& order, std::unique_ptr<Sequence> sequence, AskForHelp ask_for_help)
      : order_(order),
        players_(std::make_shared<RoundPlayers>(std::move(sequence), order.parts)),
        ask_for_help_(order.parts > 1 ? std::move(ask_for_help) : nullptr) {}
  ~RoundRunner() override { players_->release(); }

  void run(Range rounds, Output& output, Attempt& attempt) override {
    if (!order_.experience.empty())
      return players_->sequence().merge(rounds.first, order_.experience, output);
    const Stopwatch running;
    const std::function<bool()> go_on = [&] {
      if (rounds.count() > 1) return true;
      if (ask_for_help_ && running.now() > slow_sample) std::exchange(ask_for_help_, nullptr)(players_);
      return !attempt.cancelled();
    };
    for (std::uint64_t round = rounds.first; round < rounds.end; ++round) {
      if (!players_->play_round(round, output, go_on)) throw RoundAbandoned{};
    }
    if (ask_for_help_ && running.now() > shareable_round * rounds.count())
      std::exchange(ask_for_help_, nullptr)(players_);
  }

  std::string save() const override { return players_->sequence().save(); }
  Duration take_helped() override { return players_->take_helped(); }

 private:
  const Assign& order_;
  std::shared_ptr<RoundPlayers> players_;
  AskForHelp ask_for_help_;
};

/// Plays parts of a round that is spread over nodes. See `Assign::shape`.
class PartRunner : public Runner {
 public:
  PartRunner(std::unique_ptr<Sequence> sequence, std::uint32_t parts)
      : sequence_(std::move(sequence)), player_(sequence_->make_player()), parts_(parts) {}

  void run(Range samples, Output& output, Attempt& /*attempt*/) override {
    for (std::uint64_t sample = samples.first; sample < samples.end; ++sample) {
      Record record{.range = {sample, sample + 1}};
      player_->play(sample / parts_, static_cast<std::uint32_t>(sample % parts_), record.text);
      output.records.push_back(std::move(record));
    }
  }

 private:
  std::unique_ptr<Sequence> sequence_;
  std::unique_ptr<Sequence::Player> player_;
  std::uint32_t parts_;
};

}  // namespace

void run_span(const Assign& order, Control& control, const SlotContext& context,
              const AskForHelp& ask_for_help) {
  std::unique_ptr<Runner> runner;
  run_attempt(order, control, context, [&]() -> Runner& {
    if (order.parts == 0) throw Error("a round has no parts");
    auto sequence = make_sequence(*order.recipe, context.files);
    if (order.resume_from) sequence->restore(context.files.read(*order.resume_from));
    if (order.shape == Shape::divisible) {
      runner = std::make_unique<PartRunner>(std::move(sequence), order.parts);
    } else {
      runner = std::make_unique<RoundRunner>(order, std::move(sequence), ask_for_help);
    }
    return *runner;
  });
}

}  // namespace troupe
