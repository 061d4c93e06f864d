#include "tools/cli/console.hpp"

#include <fcntl.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <mutex>

#include "sim/base/files.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::mutex console_mutex;
std::string progress_line;

class ConsoleSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    const char* prefix = message.level == spdlog::level::warn  ? "warning: "
                         : message.level > spdlog::level::warn ? "error: "
                                                               : "";
    say(prefix + std::string{message.payload.data(), message.payload.size()});
  }
  void flush_() override {}
};

}  // namespace

void log_to_console() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", std::make_shared<ConsoleSink>()));
}

void log_also_to(const std::filesystem::path& file) {
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string& /*name*/, std::FILE* stream) {
    fcntl(fileno(stream), F_SETFD, FD_CLOEXEC);
  };
  auto sink = std::make_shared<spdlog::sinks::basic_file_sink_mt>(file.native(), false, handlers);
  sink->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  spdlog::default_logger()->sinks().push_back(std::move(sink));
  spdlog::flush_on(spdlog::level::trace);
}

void set_log_level(std::string_view level) { spdlog::set_level(spdlog::level::from_str(std::string{level})); }

std::vector<std::string> log_levels() { return {"debug", "info", "warning", "error", "off"}; }

std::size_t terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

void show_progress_line(std::string line) {
  const std::scoped_lock lock{console_mutex};
  if (line == progress_line) return;
  progress_line = std::move(line);
  std::ignore = write_all(STDERR_FILENO, std::string{erase_line} + progress_line);
}

std::string printable_lines(std::string_view lines) {
  std::string shown;
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1))
    shown += printable(lines.substr(0, end)) + '\n';
  return shown;
}

void say(std::string_view line) {
  const std::string text = printable_lines(std::string{line} + '\n');
  const std::scoped_lock lock{console_mutex};
  std::ignore =
      write_all(STDERR_FILENO, progress_line.empty() ? text : std::string{erase_line} + text + progress_line);
}

}  // namespace troupe
