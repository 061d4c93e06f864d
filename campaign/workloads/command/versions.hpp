#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "campaign/work/file_stamp.hpp"
#include "campaign/workloads/command/program.hpp"

namespace troupe {

/// Tells whether an experiment's programs are still those that gave its stored results. No id shows that for
/// a program that is used in place.
class ProgramVersions {
 public:
  /// Fills `Program::files_in_place` with the programs, scripts and standard input at absolute paths.
  void describe(Program& program);
  /// Takes note of a program that gave stored results. Returns what has changed since, if anything.
  std::optional<std::string> go_on_from(const Program& stored);

  /// Programs with the same key must get the same answer from their `version` command.
  static Digest key_of(const Program& program);
  std::optional<std::string> answer_for(const Digest& key) const;
  void set_answer(const Digest& key, const std::string& answer) { answers_.emplace(key, answer); }

 private:
  std::chrono::nanoseconds started_at_ = std::chrono::system_clock::now().time_since_epoch();
  std::map<std::string, std::string> hashes_;  ///< By path. Empty if this machine has no such file.
  std::map<std::string, bool> is_program_;
  std::map<Digest, std::string> answers_;
};

/// Notices that a file in place is edited while a node runs. All slots call it at once.
class EditWatch {
 public:
  /// Whether the file's content differs from what the first call found. A node may have a build of its own,
  /// so the coordinator's hash counts only for a file that was written after `hashed_at_ns`.
  bool is_edited(const Label& file, std::int64_t hashed_at_ns);

 private:
  std::mutex mutex_;
  FileStamp stamp_;
  std::string right_hash_;
  bool is_edited_ = false;
};

}  // namespace troupe
