#include "campaign/workloads/command/failed_files.hpp"

#include <spdlog/spdlog.h>

#include "sim/base/files.hpp"

namespace troupe {

std::vector<FileRef> collect_failed_files(const Capture& capture, const std::vector<std::string>& patterns,
                                          Range samples, Scratch& scratch, NodeStorage& storage) {
  std::vector<FileRef> files;
  // Trouble here, such as a full disk, must not hide why the process failed.
  const auto try_to = [](const auto& collect) {
    try {
      collect();
    } catch (const SampleFailure& missing) {
      spdlog::debug("of a failed process: {}", missing.cause);
    } catch (const std::exception& error) {
      spdlog::warn("cannot keep a file of a failed process: {}", error.what());
    }
  };
  const auto keep_log = [&](const char* name, const std::string& text) {
    if (text.empty()) return;
    const std::string path = scratch.folder().native() + ".log";
    write_file(path, text);
    files.push_back(storage.keep(name, path));
  };
  try_to([&] { keep_log("stdout", capture.printed_output()); });
  try_to([&] { keep_log("stderr", capture.printed_error()); });
  for (const std::string& pattern : patterns) {
    try_to([&] {
      for (OutputFile& written : scratch.collect({pattern}, samples)) {
        written.file.name.insert(0, "outputs/");
        files.push_back(std::move(written.file));
      }
    });
  }
  return files;
}

}  // namespace troupe
