#pragma once

#include <span>
#include <vector>

// Two-sided tests. Each chooses between the exact distribution and the normal one by SciPy's rule.

namespace troupe {

struct RankTest {
  double p = 1;
  /// The rank-biserial correlation: -1 if every value is lower than the other side's, 1 if every one is
  /// higher.
  double effect = 0;
};

/// Wilcoxon's signed-rank test on the differences of pairs. Zeros are dropped, and ties share a rank.
RankTest wilcoxon(std::vector<double> differences);

/// The Mann-Whitney U test of two independent samples, neither empty.
RankTest mann_whitney(std::vector<double> values, std::vector<double> others);

/// Holm's correction of a family of p-values, in their order.
std::vector<double> holm(std::span<const double> p_values);

}  // namespace troupe
