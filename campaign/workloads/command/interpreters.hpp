#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "campaign/workloads/command/program.hpp"

namespace troupe {

/// A shell, Python or the like in a command, also behind a wrapper such as `env` or `srun`.
struct InterpreterCall {
  std::size_t position = 0;
  bool is_shell = false;
  std::vector<std::size_t> code;  ///< The positions of the arguments that it runs as code.
  std::string script;             ///< The file that it runs, if any.
  bool runs_stdin = false;
};

std::vector<InterpreterCall> find_interpreters(std::span<const std::string> command);

/// Whether the `#!` line of `text` names a shell.
bool is_shell_script(std::string_view text);

/// The words of an argument that may be a line of code, without the quotes and operators between them. A '>'
/// is a word.
std::vector<std::string> words_in(std::string_view argument);

/// A placeholder in a piece of code.
struct PlaceholderInCode {
  std::string name;
  bool is_quoted = false;
  bool is_whole_word = false;

  /// Whether `value` means nothing but itself there.
  bool keeps_as_text(std::string_view value, bool in_shell) const;
};

std::vector<PlaceholderInCode> placeholders_in_code(std::string_view code);

}  // namespace troupe
