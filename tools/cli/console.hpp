#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Sends spdlog's messages to standard error, above the progress line if one is shown.
void log_to_console();
/// Adds a log file, with times.
void log_also_to(const std::filesystem::path& file);
void set_log_level(std::string_view level);
std::vector<std::string> log_levels();

/// The width of the terminal on this descriptor, or 0 if it is none.
std::size_t terminal_width(int descriptor);

/// Replaces the last line of the terminal on standard error. An empty one clears it.
void show_progress_line(std::string line);

/// Whole lines, each as `printable` gives it.
std::string printable_lines(std::string_view lines);

/// Writes a line to standard error, whatever the log level.
void say(std::string_view line);

}  // namespace troupe
