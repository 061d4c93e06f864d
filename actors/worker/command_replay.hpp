#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "actors/worker/node_files.hpp"
#include "campaign/store/reader.hpp"
#include "campaign/workloads/command/supervisor.hpp"

namespace troupe {

/// Fills a node's cache from the run folder.
void fetch_inputs(StoreReader& store, const Recipe& recipe, NodeFiles& files);

/// An attempt from the very start, whose output goes to this process's own.
class TerminalSink final : public Attempt, public OutputSink {
 public:
  bool cancelled() const override { return reader_is_gone_; }
  int cancel_descriptor() override { return -1; }
  std::optional<FileRef> checkpoint() const override { return std::nullopt; }
  void save_checkpoint(std::uint64_t /*first*/, const FileRef& /*file*/) override {}

  void on_output(std::string_view bytes) override;
  void on_error(std::string_view bytes) override;

 private:
  bool reader_is_gone_ = false;
};

// For jobs that run a program. Both take the process that computed `sample`, which may be a whole chunk.

/// Its exact command and variables, as text for a shell.
std::string command_script(StoreReader& store, const StoredJob& job, std::uint64_t sample);

/// Runs it again here, passing on all that it prints, and returns whether it succeeded. It works in
/// `keep_folder`, which must be new or empty, or else in a temporary folder.
bool rerun_command(StoreReader& store, const StoredJob& job, std::uint64_t sample,
                   const std::optional<std::string>& keep_folder);

}  // namespace troupe
