#pragma once

#include <map>
#include <optional>
#include <string>

#include "campaign/store/reader.hpp"
#include "campaign/store/tables.hpp"

namespace troupe {

/// Throws std::logic_error with `fault` unless `condition` holds: the code under test has broken a promise.
void insist(bool condition, const char* fault);

/// The real store on SQLite in memory, with programs' files in memory too. It insists that what it is given
/// makes sense.
class VirtualStore final : private FileStore {
 public:
  /// A rehearsal reads no result, history or note, and is quicker without them.
  void skip_results() { keeps_results_ = false; }

  void commit(const Batch& batch);
  /// What a coordinator finds at its start.
  Progress recover();

  bool is_empty() const { return !tables_.exist(); }
  StoreReader& reader() { return reader_; }
  std::optional<std::string> read_piece(const Digest& hash, std::uint64_t offset, std::size_t size);

 private:
  struct SavedCheckpoint {
    Digest hash;
    std::string bytes;
  };

  void append(const Batch::Piece& piece) override { uploads_[piece.upload] += *piece.bytes; }
  void discard(Batch::Upload upload) override;
  void add_outputs(const Batch::Result& result) override;
  void add_failed(const Batch::FailedFiles& left) override;
  void replace_checkpoint(const Batch::Checkpoint& checkpoint) override;
  void remove(const Digest& job, Range range) override;
  std::string take_upload(Batch::Upload upload, const FileRef& file);

  bool keeps_results_ = true;
  Database database_{{}, Database::Mode::memory};
  Tables tables_{database_, *this};
  StoreReader reader_{database_};
  std::map<Batch::Upload, std::string> uploads_;
  std::map<std::pair<Digest, std::uint64_t>, SavedCheckpoint> checkpoints_;  ///< By job and first sample.
};

}  // namespace troupe
