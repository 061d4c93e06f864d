#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// A shell line. `module` is a function that only a login shell is sure to have, and this finds it on first
/// use.
inline constexpr std::string_view find_module_line =
    R"(command -v module >/dev/null || module() { unset -f module; . /etc/profile; module "$@"; })";

/// These mean nothing to a shell.
inline constexpr std::string_view plain_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";

/// `text` as one word of a POSIX shell, in quotes if it needs them.
inline std::string shell_word(std::string_view text) {
  if (!text.empty() && text.find_first_not_of(plain_letters) == std::string_view::npos)
    return std::string{text};
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string{R"('\'')"} : std::string{letter};
  return word + "'";
}

}  // namespace troupe
