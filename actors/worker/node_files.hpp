#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "campaign/work/runner.hpp"
#include "sim/base/files.hpp"

namespace troupe {

/// A node's disk: its cache of inputs, the files that it holds for the coordinator, and its scratch space.
/// They share one private folder, which is made when first needed and removed with this object, or by the
/// next node that finds it abandoned.
class NodeFiles : public NodeStorage {
 public:
  /// The coordinator's own node reads `run_inputs` in place.
  NodeFiles(const std::filesystem::path& work_folder, std::optional<std::filesystem::path> run_inputs);
  NodeFiles(const NodeFiles&) = delete;
  NodeFiles& operator=(const NodeFiles&) = delete;
  ~NodeFiles() override;

  std::string read(const FileRef& input) override;
  std::filesystem::path path(const FileRef& input) override;
  FileRef keep(std::string name, const std::filesystem::path& file) override;
  std::filesystem::path scratch() override { return whole_root() / "scratch"; }

  // See `SiteIo`.
  bool has(const FileRef& file);
  void add_piece(const FileRef& file, std::uint64_t offset, std::string_view bytes);
  void evict(const Digest& hash);
  std::string read_piece(const FileRef& file, std::uint64_t offset, std::size_t size);
  void release(const FileRef& file);

 private:
  void* shared_object(const Digest& key, std::shared_ptr<void> (*make)()) override;
  const std::filesystem::path& root();
  /// The same, made again as far as a cleaner has deleted it.
  const std::filesystem::path& whole_root();
  std::optional<std::filesystem::path> find(const FileRef& input);
  std::filesystem::path cached(const Digest& hash) { return root() / "cache" / hash.hex(); }
  std::filesystem::path kept(const Digest& hash) { return root() / "kept" / hash.hex(); }

  std::filesystem::path work_folder_;
  std::optional<std::filesystem::path> run_inputs_;
  std::mutex root_mutex_;
  std::filesystem::path root_;
  Descriptor root_lock_;

  std::mutex mutex_;
  std::map<Digest, std::shared_ptr<void>> shared_;
  std::map<Digest, std::uint32_t> kept_uses_;

  // Only the site monitor downloads, one file after another.
  Descriptor download_;
  std::optional<Hasher> download_hash_;
};

}  // namespace troupe
