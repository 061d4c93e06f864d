#include "campaign/episodes/sources.hpp"

#include <algorithm>
#include <mutex>

namespace troupe {
namespace {

constexpr std::string_view id_prefix = "file:";

std::string id_of(const FileRef& file) { return std::string{id_prefix} + file.hash.hex(); }

/// Keys name files by their content, so all experiments and slots of a process can share one object.
std::shared_ptr<const void> made_once(const std::string& key,
                                      const std::function<std::shared_ptr<const void>()>& make) {
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const void> object;
  };
  static std::mutex mutex;
  static std::map<std::string, Entry> entries;
  std::unique_lock finding{mutex};
  Entry& entry = entries[key];
  finding.unlock();
  const std::scoped_lock making{entry.mutex};
  if (!entry.object) entry.object = make();
  return entry.object;
}

}  // namespace

std::string CampaignSources::identify(const std::string& path, const Place& place) {
  return add(inputs_->file(path, place));
}

std::string CampaignSources::read(const std::string& id) { return inputs_->read(files_.at(id)); }

std::string CampaignSources::add(const FileRef& file) {
  return files_.emplace(id_of(file), file).first->first;
}

std::shared_ptr<const void> CampaignSources::shared_object(const std::string& key, const MakeObject& make) {
  // A cloud's key still holds paths here, and making it tells `identify` of its price histories.
  return key.starts_with("cloud ") ? Sources::shared_object(key, make) : made_once(key, make);
}

std::vector<FileRef> CampaignSources::files_in(std::string_view settings) const {
  std::vector<FileRef> found;
  for (std::size_t at = 0; (at = settings.find(id_prefix, at)) != std::string_view::npos; ++at) {
    const auto file = files_.find(std::string{settings.substr(at, settings.find('"', at) - at)});
    if (file == files_.end() || std::ranges::count(found, file->second.hash, &FileRef::hash) > 0) continue;
    found.push_back(file->second);
  }
  return found;
}

std::string RecipeSources::read(const std::string& id) {
  const auto input = std::ranges::find(recipe_.inputs, id, id_of);
  if (input == recipe_.inputs.end()) throw Error("the job lacks its input " + id);
  return read_input_(*input);
}

NodeSources::NodeSources(const Recipe& recipe, Workshop& workshop)
    : RecipeSources(recipe, [&workshop](const FileRef& input) { return workshop.read(input); }) {}

std::shared_ptr<const void> NodeSources::shared_object(const std::string& key, const MakeObject& make) {
  return made_once(key, make);
}

}  // namespace troupe
