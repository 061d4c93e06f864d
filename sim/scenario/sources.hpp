#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "sim/base/error.hpp"
#include "sim/scenario/object_cache.hpp"

namespace troupe {

/// The files that settings name, and a cache of what is made from them.
///
/// A path turns into an id that names the file's content. Resolved settings hold ids in place of paths, and
/// where they are read again, each id identifies itself.
class Sources {
 public:
  virtual ~Sources() = default;

  virtual std::string identify(const std::string& path, const Place& place) = 0;
  virtual std::string read(const std::string& id) = 0;
  /// Tells the user about something odd that is no error.
  virtual void warn(const std::string& /*message*/) {}

  /// How a key names files.
  enum class Naming : std::uint8_t { by_id, as_written };

  /// A costly read-only object, made only if the cache lacks `key`. `size_of` guesses the bytes that it
  /// takes.
  template <class Make, class SizeOf>
  auto shared(const std::string& key, Make make, SizeOf size_of, Naming naming = Naming::by_id) {
    using Type = decltype(make());
    return std::static_pointer_cast<const Type>(cache(naming).find_or_make(key, [&] {
      const auto object = std::make_shared<const Type>(make());
      return ObjectCache::Object{object, size_of(*object)};
    }));
  }

 protected:
  virtual ObjectCache& cache(Naming /*naming*/) { return own_cache_; }

 private:
  ObjectCache own_cache_;
};

}  // namespace troupe
