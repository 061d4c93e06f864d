#pragma once

#include <optional>
#include <string>

namespace troupe {

/// Throws InputError if `--out` cannot be written, or would replace a file of a kind that no command writes,
/// such as a campaign or a store.
void check_output_file(const std::optional<std::string>& out);

}  // namespace troupe
