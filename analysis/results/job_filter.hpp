#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/results/selection.hpp"

namespace troupe {

/// Picks jobs out of a run folder. Make the Selection with `experiment`.
struct JobFilter {
  using Labeller = std::function<std::vector<Label>(const StoredJob&)>;

  /// The jobs of any role whose labels meet every `--where`. A value that equals no label may be a part of
  /// one. Throws InputError for a key or value that no job has.
  std::vector<const StoredJob*> matches(const Selection& selection) const;
  /// Drops the other jobs. `labels_of` stands in for the labels that the selection gives them.
  void narrow(Selection& selection, const Labeller& labels_of = {}) const;
  /// The one such job of this role. Throws InputError, saying how to choose, if there are several.
  const StoredJob& one(const Selection& selection, Role role = Role::result) const;

  std::optional<std::string> experiment;
  std::vector<std::string> where;
};

}  // namespace troupe
