#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace troupe {

/// Costly read-only objects by key, for any number of threads. It knows each object while anyone holds it,
/// and itself holds the most recently used, up to a budget.
class ObjectCache {
 public:
  struct Object {
    std::shared_ptr<const void> pointer;
    std::size_t size_bytes = 0;
  };
  using Make = std::function<Object()>;

  explicit ObjectCache(std::size_t budget_bytes = std::size_t{512} << 20) : budget_bytes_(budget_bytes) {}

  /// Threads that ask for one key together wait for one `make`.
  std::shared_ptr<const void> find_or_make(const std::string& key, const Make& make);

 private:
  struct Entry {
    std::mutex making;
    std::weak_ptr<const void> known;
    Object held;  ///< Its size stays when it is let go.
    std::list<Entry*>::iterator place;
  };

  void hold(Entry& entry, std::shared_ptr<const void> object);

  const std::size_t budget_bytes_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::list<Entry*> held_;  ///< The most recently used first.
  std::size_t held_bytes_ = 0;
};

}  // namespace troupe
