#include <fmt/core.h>

#include <algorithm>

#include "campaign/work/workload_kind.hpp"
#include "campaign/workloads/simulate/episode_job.hpp"
#include "campaign/workloads/train/training.hpp"
#include "policies/learning/training_setup.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::int64_t max_repetitions = 100'000;
constexpr std::size_t max_tests = 1000;
/// Trainings and their tests, in one experiment.
constexpr std::uint64_t max_jobs = 2'000'000;

/// Where each finished policy of a cell is tested.
struct Trial {
  Value settings;  ///< Resolved, without the learned policy.
  std::vector<Label> labels;
  EpisodeColumns columns;
};

std::string label_of(const Value& written) {
  const Value* label = written.is<Value::Table>() ? written.find("label") : nullptr;
  return (label ? *label : written).display();
}

/// Each combination of the values under `test`, as a table.
std::vector<Value> combinations(const Value& test) {
  Fields settings{test, "'test'"};
  std::vector<Value> found{Value::Table{}};
  for (const std::string_view key : {"workflow", "cloud"}) {
    const Value* values = settings.find(key);
    if (!values) continue;
    const Value::List items = values->items();
    if (items.empty() || found.size() * items.size() > max_tests)
      settings.refuse(key, fmt::format("'test' must make from 1 to {} combinations", count_text(max_tests)));
    std::vector<Value> longer;
    for (const Value& shorter : found) {
      for (const Value& item : items) longer.emplace_back(shorter).set(key, item);
    }
    found = std::move(longer);
  }
  settings.finish();
  return found;
}

/// Runs each repetition's training as one sequential job, and then tests the policy that it ends with.
class Train : public Workload {
 public:
  void add_cell(Fields& settings, Inputs& inputs) override {
    sources_.use(inputs);
    const TrainingSetup setup{settings, sources_};
    Entry entry{
        .learned_key = setup.learned_key,
        .rounds = setup.rounds(),
        .streams = setup.streams,
        .episodes_per_round =
            static_cast<std::uint32_t>(std::min(setup.episodes_per_round(), setup.episodes)),
        .repetitions = static_cast<std::uint32_t>(settings.integer("repetitions", 1, {1, max_repetitions})),
        .samples = read_samples(settings, "samples", 1000)};
    settings.omit({"repetitions"});
    if (const Value* test = settings.find("test")) {
      for (const Value& changes : combinations(*test))
        add_trial(entry, read_trial(settings, changes, setup), settings);
    } else {
      entry.trials.push_back({.columns = episode_columns(setup.scenario)});
    }
    jobs_ += entry.repetitions * (1 + entry.trials.size());
    if (jobs_ > max_jobs) {
      settings.refuse("repetitions", fmt::format("the experiment passes the limit of {} trainings and tests",
                                                 count_text(max_jobs)));
    }
    entries_.push_back(std::move(entry));
  }

  Totals totals(const std::vector<Cell>& /*cells*/) const override {
    Totals totals;
    for (const Entry& entry : entries_) {
      totals.samples += entry.repetitions * entry.trials.size() * entry.samples;
      totals.steps += entry.repetitions * entry.rounds * entry.episodes_per_round;
    }
    totals.steps += totals.samples;
    return totals;
  }

  void start(const std::vector<Cell>& cells, JobSink& sink) override {
    cells_ = &cells;
    const auto columns =
        std::make_shared<const std::vector<std::string>>(curve_columns.begin(), curve_columns.end());
    for (std::uint32_t cell = 0; cell < cells.size(); ++cell) {
      Value settings = parse_json(cells[cell].settings, "the cell's settings");
      for (std::uint32_t repetition = 0; repetition < entries_[cell].repetitions; ++repetition) {
        settings.set("repetition", repetition);
        Job job = training_job(cell, repetition, settings);
        job.columns = columns;
        sink.release(std::move(job));
      }
    }
  }

  void on_finished(const Job& training, std::uint64_t failed, JobSink& sink) override {
    if (training.role != Role::curve || failed > 0) return;
    const Entry& entry = entries_[training.cell];
    const Value policy{Value::Table{{"name", "learned"}, {"policy", sources_.add(sink.state(training))}}};
    const Value trained = parse_json(training.recipe->settings, "the job's settings");
    for (std::uint32_t order = training.order; const Trial& trial : entry.trials) {
      Value settings = trial.settings.is_null() ? trained : trial.settings;
      for (const std::string_view key : {"seed", "repetition"}) settings.set(key, trained.at(key));
      settings.erase("warm_start");
      settings.set(entry.learned_key, policy);
      Job job = make_episode_job((*cells_)[training.cell], std::move(settings), Phase::test, entry.samples,
                                 trial.columns, sources_);
      job.cell = training.cell;
      job.order = order += entry.repetitions;
      job.labels = trial.labels;
      job.labels.push_back(training.labels.front());
      sink.release(std::move(job));
    }
  }

 private:
  struct Entry {
    std::string_view learned_key;
    std::uint64_t rounds;
    std::uint32_t streams;
    std::uint32_t episodes_per_round;
    std::uint32_t repetitions;
    std::uint64_t samples;
    std::vector<Trial> trials;
  };

  /// Reads the experiment as if it trained with the `changes`, which shows whether its policy fits there.
  Trial read_trial(const Fields& experiment, const Value& changes, const TrainingSetup& home) {
    Fields settings = experiment;
    for (const auto& [key, written] : changes.table()) settings.replace(key, written);
    const TrainingSetup there{settings, sources_};
    require_layout(home.mdp->layout, there.mdp->layout, experiment, "test");
    Trial trial{settings.finish(), {}, episode_columns(there.scenario)};
    for (const auto& [key, written] : changes.table())
      trial.labels.push_back({"test_" + key, label_of(written)});
    return trial;
  }

  static void add_trial(Entry& entry, Trial trial, const Fields& settings) {
    if (std::ranges::count(entry.trials, trial.settings, &Trial::settings) > 0)
      settings.refuse("test", "'test' names the same workflow and cloud twice");
    entry.trials.push_back(std::move(trial));
  }

  Job training_job(std::uint32_t cell, std::uint32_t repetition, const Value& settings) const {
    const Entry& entry = entries_[cell];
    Recipe recipe{std::string{training_runner_name}, to_json(settings, JsonStyle::canonical)};
    recipe.inputs = sources_.files_in(recipe.settings);
    recipe.shape = Shape::sequential;
    Job job;
    job.id = Digest::of_parts({(*cells_)[cell].id.hex(), recipe.runner, recipe.settings});
    job.cell = cell;
    job.order = repetition;
    job.role = Role::curve;
    job.labels = {{"repetition", std::to_string(repetition)}};
    job.recipe = std::make_shared<const Recipe>(std::move(recipe));
    job.samples = entry.rounds;
    job.cost_key = Digest::of(to_json(Value::List{settings.at("workflow"), settings.at("cloud"),
                                                  settings.at("mdp"), entry.episodes_per_round}));
    job.steps_per_sample = entry.episodes_per_round;
    job.parts = entry.streams;
    return job;
  }

  CampaignSources sources_;
  std::vector<Entry> entries_;  ///< By cell.
  std::uint64_t jobs_ = 0;
  const std::vector<Cell>* cells_ = nullptr;
};

}  // namespace

extern constexpr WorkloadKind train_kind{.name = "train",
                                         .make_workload = make_workload<Train>,
                                         .runner = training_runner_name,
                                         .make_sequence = make_training,
                                         .plays_episodes = true,
                                         .trains = true};

}  // namespace troupe
