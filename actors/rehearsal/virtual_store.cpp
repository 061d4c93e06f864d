#include "actors/rehearsal/virtual_store.hpp"

#include <algorithm>
#include <stdexcept>

namespace troupe {
namespace {

template <class... Kinds>
bool is_one_of(const Batch::Change& change) {
  return (std::holds_alternative<Kinds>(change) || ...);
}

}  // namespace

void insist(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

void VirtualStore::commit(const Batch& batch) {
  Batch needed;
  if (!keeps_results_) {
    std::ranges::copy_if(batch.changes, std::back_inserter(needed.changes),
                         is_one_of<Batch::NewPlan, StoredJob, Batch::Kept, Batch::State>);
    if (needed.changes.empty()) return;
  }
  database_.run("BEGIN");
  tables_.apply(keeps_results_ ? batch : needed);
  database_.run("COMMIT");
}

Progress VirtualStore::recover() {
  uploads_.clear();
  if (is_empty()) return {};
  std::vector<std::string> damage;
  Progress progress = tables_.recover(damage);
  insist(damage.empty(), "a sequence's state does not follow its rounds");
  for (const auto& [job, held] : progress) {
    for (const Failure& failure : reader_.failures(job))
      insist(held.done.count_in(failure.range) == 0, "a sample is both done and failed");
  }
  return progress;
}

std::optional<std::string> VirtualStore::read_piece(const Digest& hash, std::uint64_t offset,
                                                    std::size_t size) {
  for (const auto& [place, checkpoint] : checkpoints_) {
    if (checkpoint.hash == hash) return checkpoint.bytes.substr(offset, size);
  }
  return reader_.read_blob(hash, offset, size);
}

std::string VirtualStore::take_upload(Batch::Upload upload, const FileRef& file) {
  auto taken = uploads_.extract(upload);
  insist(taken && Digest::of(taken.mapped()) == file.hash, "a file is stored with other bytes than its own");
  return std::move(taken.mapped());
}

void VirtualStore::discard(Batch::Upload upload) {
  insist(uploads_.erase(upload) == 1, "an upload is discarded twice");
}

void VirtualStore::add_outputs(const Batch::Result& result) {
  // Its own rows have just been written.
  insist(reader_.count_stored(result.job, result.range) == result.range.count(), "a sample is stored twice");
  insist(result.uploads.size() == result.output->files.size(), "a result is stored without its files");
  for (std::size_t file = 0; file < result.uploads.size(); ++file)
    take_upload(result.uploads[file], result.output->files[file].file);
}

void VirtualStore::add_failed(const Batch::FailedFiles& left) {
  for (std::size_t file = 0; file < left.files.size(); ++file)
    take_upload(left.uploads.at(file), left.files[file]);
}

void VirtualStore::replace_checkpoint(const Batch::Checkpoint& checkpoint) {
  remove(checkpoint.job, {checkpoint.first, checkpoint.first + 1});
  if (!checkpoint.upload) return;
  checkpoints_[{checkpoint.job, checkpoint.first}] = {checkpoint.file.hash,
                                                      take_upload(*checkpoint.upload, checkpoint.file)};
}

void VirtualStore::remove(const Digest& job, Range range) {
  checkpoints_.erase(checkpoints_.lower_bound({job, range.first}),
                     checkpoints_.lower_bound({job, range.end}));
}

}  // namespace troupe
