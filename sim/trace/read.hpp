#pragma once

#include <optional>
#include <string_view>

#include "sim/trace/history.hpp"

namespace troupe {

/// Adds a Snakemake log, a Nextflow trace, the output of `sacct` or a plain CSV, as the content shows.
/// `file` names the text in messages. Throws InputError.
void read_trace(std::string_view text, std::string_view file, HistoryBuilder& history,
                std::optional<char> decimal_mark = {});

}  // namespace troupe
