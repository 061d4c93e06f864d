#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "campaign/store/program_row.hpp"

namespace troupe {

/// Picks one metric out of a job's rows, packed or printed by a program.
class MetricReader {
 public:
  /// `columns` are the job's.
  MetricReader(const std::shared_ptr<const std::vector<std::string>>& columns, std::string metric);

  /// Visits each row that has a finite value, with the samples that the row speaks for.
  void read(Range range, const Output& output, const std::function<void(Range, double)>& visit);

  /// How many of the rows and samples so far had no such value. A chunk's row counts as its samples.
  std::uint64_t missing() const { return expected_ - std::min(found_, expected_); }

 private:
  std::uint64_t expected_ = 0;
  std::uint64_t found_ = 0;
  std::string metric_;
  std::size_t column_count_ = 0;
  std::size_t column_ = 0;
  ProgramRowParser parser_;
};

}  // namespace troupe
