#pragma once

#include <cstdint>
#include <vector>

#include "campaign/work/output.hpp"
#include "campaign/work/range_set.hpp"

namespace troupe {

/// Which of a program's stored samples its rows speak for.
struct RowCoverage {
  /// `output` is what the samples in `stored` yielded.
  void add(Range stored, const Output& output) {
    without_row.add(stored);
    for (const Record& record : output.records) {
      if (record.kind != Record::Kind::row) continue;
      without_row.remove(record.range);
      row_weight += record.range.count();
    }
  }

  bool has_rows() const { return row_weight > 0; }
  /// How many values a metric has if none is missing.
  std::uint64_t expected_values() const { return row_weight + without_row.count(); }

  RangeSet without_row;
  std::uint64_t row_weight = 0;  ///< The rows, where a chunk's row counts as its samples.
};

}  // namespace troupe
