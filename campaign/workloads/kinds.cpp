#include "campaign/workloads/kinds.hpp"

#include <algorithm>
#include <array>

#include "campaign/workloads/command/runner.hpp"
#include "campaign/workloads/command/workload.hpp"
#include "campaign/workloads/execute/workload.hpp"
#include "campaign/workloads/simulate/episode_runner.hpp"
#include "campaign/workloads/simulate/simulate.hpp"
#include "campaign/workloads/stopping_rules.hpp"
#include "campaign/workloads/train/train.hpp"
#include "campaign/workloads/train/training.hpp"

namespace troupe {
namespace {

template <class Make>
struct Maker {
  std::string_view name;
  Make* make;
};
using WorkloadMaker = Maker<std::unique_ptr<Workload>()>;
using RunnerMaker = Maker<std::unique_ptr<Runner>(const Recipe&, NodeStorage&)>;
using SequenceMaker = Maker<std::unique_ptr<Sequence>(const Recipe&, NodeStorage&)>;

constexpr std::array workloads{
    WorkloadMaker{"simulate", make_simulate_workload},
    WorkloadMaker{"train", make_train_workload},
    WorkloadMaker{"command", make_command_workload},
    WorkloadMaker{"execute", make_execute_workload},
};

constexpr std::array runners{
    RunnerMaker{episode_runner_name, make_episode_runner},
    RunnerMaker{"command", make_command_runner},
};

constexpr std::array sequences{
    SequenceMaker{training_runner_name, make_training},
};

template <class Table>
auto find_maker(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::name);
  if (found == table.end()) throw Error("this build cannot run '" + std::string{name} + "'");
  return found->make;
}

}  // namespace

std::vector<std::string_view> workload_kinds() {
  std::vector<std::string_view> kinds(workloads.size());
  std::ranges::transform(workloads, kinds.begin(), &WorkloadMaker::name);
  return kinds;
}

std::unique_ptr<Workload> make_workload(std::string_view kind) {
  return with_stopping_rules(find_maker(workloads, kind)());
}

std::unique_ptr<Sequence> make_sequence(const Recipe& recipe, NodeStorage& storage) {
  return find_maker(sequences, recipe.runner)(recipe, storage);
}

std::unique_ptr<Runner> make_runner(const Recipe& recipe, NodeStorage& storage) {
  return find_maker(runners, recipe.runner)(recipe, storage);
}

}  // namespace troupe
