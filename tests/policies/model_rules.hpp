#pragma once

#include <string>

#include "sim/engine/outcome.hpp"
#include "sim/engine/trace.hpp"
#include "sim/scenario/scenario.hpp"

namespace troupe::test {

double billed_s(const Cloud& cloud, const Trace::Rental& rental);

/// The first rule of docs/model.md that a finished episode broke, or nothing.
std::string broken_rule(const Scenario& scenario, const Trace& trace, const Outcome& outcome);

}  // namespace troupe::test
