#pragma once

#include "analysis/results/selection.hpp"
#include "campaign/store/status.hpp"

// The report's data, section by section. Each part is bounded in size.

namespace troupe {

/// A number with no more digits than the page can use. Null for NaN.
Value chart_number(double number, int digits = 6);

/// The trainings by group: their curves and the policies that they ended with.
Value learning_part(StoreReader& store, const Selection& selection);

/// What ran where and when.
Value execution_part(StoreReader& store, const Status& status);

}  // namespace troupe
