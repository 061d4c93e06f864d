#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "policies/learning/agent.hpp"

namespace troupe {

/// States times actions. Two full tables then fit in one checkpoint.
inline constexpr std::uint64_t max_table_entries = 2'000'000;

/// The value of an action that has not been tried, where nothing is assumed of it: any other is preferred.
inline constexpr float unknown_value = -std::numeric_limits<float>::infinity();

struct QEntry {
  float value = 0;
  std::uint32_t visits = 0;
};

/// The value of each action in each state. Only visited states have a row of their own, so clearing, copying
/// and saving a table take time in proportion to them.
class QTable {
 public:
  QTable() = default;
  QTable(StateId states, ActionId actions, float initial_value)
      : actions_(actions), offsets_(states), entries_(actions, {initial_value, 0}) {}

  StateId state_count() const { return static_cast<StateId>(offsets_.size()); }
  ActionId action_count() const { return actions_; }
  /// In the order of their first visits.
  std::span<const StateId> visited() const { return visited_; }
  bool has(StateId state) const { return offsets_[state] != 0; }

  /// The initial values, if the state has not been visited. Adding a row ends the pointer's life.
  const QEntry* row(StateId state) const { return &entries_[offsets_[state]]; }

  /// Gives an unvisited state the row that it has in `origin`, which may be this table.
  QEntry* edit(StateId state, const QTable& origin) {
    if (!has(state)) [[unlikely]]
      add_row(state, origin);
    return &entries_[offsets_[state]];
  }
  QEntry* edit(StateId state) { return edit(state, *this); }

  void clear();

 private:
  void add_row(StateId state, const QTable& origin);

  ActionId actions_ = 0;
  std::vector<std::uint32_t> offsets_;  ///< By state. The row at 0 holds the initial values.
  std::vector<QEntry> entries_;
  std::vector<StateId> visited_;
};

}  // namespace troupe
