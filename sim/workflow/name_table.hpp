#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Numbers names in the order of their first use. Each costs about 16 bytes beside its string, a quarter of
/// what a `std::unordered_map` takes, and a large workflow has millions.
class NameTable {
 public:
  std::uint32_t add(std::string_view name);
  std::optional<std::uint32_t> find(std::string_view name) const;
  /// From now on `add` takes each name to be new, and `find` does not know it.
  void stop_indexing() { is_indexing_ = false; }

  const std::string& operator[](std::uint32_t number) const { return names_[number]; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(names_.size()); }

  /// The names by number. The table is empty afterwards.
  std::vector<std::string> release();

 private:
  static constexpr std::uint32_t vacant = UINT32_MAX;
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = vacant;
  };

  std::size_t slot_of(std::string_view name, std::uint32_t hash) const;
  void grow();

  std::vector<std::string> names_;
  std::uint32_t latest_ = 0;
  bool is_indexing_ = true;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace troupe
