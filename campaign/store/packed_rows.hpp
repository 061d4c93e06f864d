#pragma once

#include <cstring>

#include "campaign/store/records.hpp"

namespace troupe {

inline bool has_packed_rows(const StoredJob& job) { return job.columns && !job.columns->empty(); }

/// A view of an output's packed doubles.
class PackedRows {
 public:
  PackedRows(const Output& output, Range range, std::size_t columns)
      : bytes_(output.packed.data()), columns_(columns) {
    if (output.packed.size() != range.count() * columns * sizeof(double)) {
      throw Error("the store is damaged: a chunk's rows do not match its columns");
    }
  }

  double at(std::size_t row, std::size_t column) const {
    double value = 0;
    std::memcpy(&value, bytes_ + (row * columns_ + column) * sizeof value, sizeof value);
    return value;
  }

 private:
  const char* bytes_;
  std::size_t columns_;
};

}  // namespace troupe
