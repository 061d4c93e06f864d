#pragma once

#include <string>

#include "campaign/workloads/command/settings.hpp"

namespace troupe {

/// The words of a Python program's command. The interpreter that stays alive gets those before `file`.
/// With them all, the driver runs one sample, which is how `troupe replay` runs a function.
enum class DriverWord : std::uint8_t { python, unbuffered, no_bytecode, driver, file, name, call };

inline const std::string& word_of(const Program& program, DriverWord word) {
  return program.command.at(static_cast<std::size_t>(word));
}

/// Reads `key`, which is like "model.py:simulate", with `python`, `inputs`, `setup` and `env`. Ships that
/// file and the modules beside it that it imports. The command then ends at `DriverWord::name`.
void read_python_script(Fields& settings, std::string_view key, Inputs& inputs, ProgramSettings& plan);

/// Adds the driver to the inputs. It comes last, so that no cell's id depends on it.
void add_driver(Inputs& inputs, ProgramSettings& plan);

/// A table as JSON for Python, with its own keys sorted. Unlike the resolved form, it tells 2.0 from 2, and
/// keeps the order of inner tables.
std::string python_arguments(const Value& table);

}  // namespace troupe
