#include "campaign/workloads/kinds.hpp"

#include <array>

namespace troupe {

// Each is defined beside its workload.
extern const WorkloadKind simulate_kind, train_kind, command_kind, python_kind, execute_kind;

namespace {

constexpr std::array kinds{&simulate_kind, &train_kind, &command_kind, &python_kind, &execute_kind};

const WorkloadKind& find_kind(std::string_view name, std::string_view WorkloadKind::* key) {
  const auto* found = std::ranges::find(kinds, name, key);
  if (found == kinds.end()) throw Error("this build does not know '" + std::string{name} + "'");
  return **found;
}

template <class Make>
auto make_with(Make* make, const Recipe& recipe, NodeStorage& storage) {
  if (!make) throw Error("this build cannot run '" + recipe.runner + "' in such chunks");
  return make(recipe, storage);
}

}  // namespace

std::vector<std::string_view> workload_kind_names() {
  std::vector<std::string_view> names(kinds.size());
  std::ranges::transform(kinds, names.begin(), &WorkloadKind::name);
  return names;
}

const WorkloadKind& workload_kind(std::string_view name) { return find_kind(name, &WorkloadKind::name); }

const WorkloadKind& kind_that_runs(const Recipe& recipe) {
  return find_kind(recipe.runner, &WorkloadKind::runner);
}

std::unique_ptr<Sequence> make_sequence(const Recipe& recipe, NodeStorage& storage) {
  return make_with(kind_that_runs(recipe).make_sequence, recipe, storage);
}

std::unique_ptr<Runner> make_runner(const Recipe& recipe, NodeStorage& storage) {
  return make_with(kind_that_runs(recipe).make_runner, recipe, storage);
}

}  // namespace troupe
