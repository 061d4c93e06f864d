#include "sim/workflow/name_table.hpp"

#include <utility>

namespace troupe {
namespace {

std::uint32_t hash_of(std::string_view name) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
}

}  // namespace

std::uint32_t NameTable::add(std::string_view name) {
  if (!is_indexing_) {
    names_.emplace_back(name);
    return size() - 1;
  }
  // Files often list names again in the same order, and this spares a miss in the processor's cache.
  if (latest_ + 1 < names_.size() && names_[latest_ + 1] == name) return ++latest_;
  if (names_.size() >= slots_.size() / 4 * 3) grow();
  const std::uint32_t hash = hash_of(name);
  Slot& slot = slots_[slot_of(name, hash)];
  if (slot.number == vacant) {
    slot = {hash, size()};
    names_.emplace_back(name);
  }
  latest_ = slot.number;
  return latest_;
}

std::optional<std::uint32_t> NameTable::find(std::string_view name) const {
  const std::uint32_t number = slots_[slot_of(name, hash_of(name))].number;
  return number == vacant ? std::nullopt : std::optional{number};
}

std::vector<std::string> NameTable::release() { return std::exchange(*this, {}).names_; }

std::size_t NameTable::slot_of(std::string_view name, std::uint32_t hash) const {
  for (std::size_t index = hash;; ++index) {
    index &= slots_.size() - 1;
    const Slot slot = slots_[index];
    if (slot.number == vacant || (slot.hash == hash && names_[slot.number] == name)) return index;
  }
}

void NameTable::grow() {
  for (const Slot slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
    if (slot.number != vacant) slots_[slot_of(names_[slot.number], slot.hash)] = slot;
  }
}

}  // namespace troupe
