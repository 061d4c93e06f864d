#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sim/base/error.hpp"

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

  /// Makes a costly read-only object once for each `key`. `make` must not call `shared`.
  template <class Type, class Make>
  std::shared_ptr<const Type> shared(const std::string& key, Make make) {
    return std::static_pointer_cast<const Type>(
        shared_object(key, [&]() -> std::shared_ptr<const void> { return std::make_shared<Type>(make()); }));
  }

 protected:
  using MakeObject = std::function<std::shared_ptr<const void>()>;

  virtual std::shared_ptr<const void> shared_object(const std::string& key, const MakeObject& make) {
    std::shared_ptr<const void>& object = objects_[key];
    if (!object) object = make();
    return object;
  }

 private:
  std::map<std::string, std::shared_ptr<const void>> objects_;
};

}  // namespace troupe
