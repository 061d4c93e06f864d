#pragma once

#include "sim/base/error.hpp"

namespace troupe {

/// An episode that cannot finish. The same `Episode` can go on to run another.
class EpisodeFailure : public Error {
 public:
  using Error::Error;
};

/// A task failed on every try and never lost a VM, so no policy is to blame.
class UnavoidableFailure : public EpisodeFailure {
 public:
  using EpisodeFailure::EpisodeFailure;
};

}  // namespace troupe
