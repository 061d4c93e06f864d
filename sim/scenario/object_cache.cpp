#include "sim/scenario/object_cache.hpp"

namespace troupe {
namespace {

/// One scenario's workflow, graph, file groups, cloud and policy stay, however large they are.
constexpr std::size_t always_held = 5;

}  // namespace

std::shared_ptr<const void> ObjectCache::find_or_make(const std::string& key, const Make& make) {
  std::unique_lock finding{mutex_};
  Entry& entry = entries_[key];
  finding.unlock();

  const std::scoped_lock making{entry.making};
  std::shared_ptr<const void> object = entry.known.lock();
  if (!object) {
    Object made = make();
    entry.known = object = std::move(made.pointer);
    entry.held.size_bytes = made.size_bytes;
  }
  hold(entry, object);
  return object;
}

void ObjectCache::hold(Entry& entry, std::shared_ptr<const void> object) {
  const std::scoped_lock lock{mutex_};
  if (entry.held.pointer) return held_.splice(held_.begin(), held_, entry.place);
  entry.held.pointer = std::move(object);
  entry.place = held_.insert(held_.begin(), &entry);
  held_bytes_ += entry.held.size_bytes;
  for (; held_bytes_ > budget_bytes_ && held_.size() > always_held; held_.pop_back()) {
    held_bytes_ -= held_.back()->held.size_bytes;
    held_.back()->held.pointer.reset();
  }
}

}  // namespace troupe
