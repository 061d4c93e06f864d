#include "tools/cli/job_choice.hpp"

namespace troupe {

std::vector<Option> JobChoice::options() {
  return {{"--experiment", &experiment, "Only this experiment", "NAME"},
          {"--where", &where,
           "Only rows with this swept value or repetition, or a part of it; may be repeated", "KEY=VALUE"}};
}

}  // namespace troupe
