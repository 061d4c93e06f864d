#pragma once

#include <nanobind/nanobind.h>

namespace troupe {

namespace nb = nanobind;

/// Adds names to `troupe._native`. A file of bindings ends with a line such as
/// `const Bindings frame_bindings{bind_frames};`. They are added in no fixed order.
struct Bindings {
  explicit Bindings(void (*bind)(nb::module_&));
};

}  // namespace troupe
