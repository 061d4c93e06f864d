#pragma once

#include <cstddef>

#include "sim/settings/value.hpp"

namespace troupe {

/// { from = 1, to = 9, step = 2 }, or { from = 1, to = 1000, count = 4, log = true }.
class SweepRange {
 public:
  static bool is(const Value& value);
  /// Throws InputError.
  explicit SweepRange(const Value& table);

  /// A double, as it may be far too large to expand.
  double count() const { return count_; }
  /// Rounded, so that the third step of 0.1 is the 0.3 that a user would type.
  Value at(std::size_t index) const;

 private:
  double from_ = 0;
  double to_ = 0;
  double step_ = 1;  ///< Between logarithms, if `is_logarithmic_`.
  double count_ = 0;
  bool is_counted_ = false;
  bool is_logarithmic_ = false;
};

}  // namespace troupe
