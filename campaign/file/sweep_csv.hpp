#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "campaign/work/workload.hpp"
#include "sim/settings/value.hpp"

namespace troupe {

struct SweepCsvColumn {
  std::string name;
  Place place;
  std::vector<Value> values;
};

/// The named columns of the file that `from_csv` gives, as a path or as a table with `file`. There is at
/// least one, with at least one row. It stops reading beyond `most_rows`. `is_for_program` keeps cells as
/// typed where one of Troupe's settings would take them for numbers, such as "64,32". Throws InputError.
std::vector<SweepCsvColumn> read_sweep_csv(const Value& source, bool is_for_program, Inputs& inputs,
                                           std::uint64_t most_rows);

}  // namespace troupe
