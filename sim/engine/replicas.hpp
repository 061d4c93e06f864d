#pragma once

#include <cstdint>
#include <vector>

#include "sim/engine/fleet.hpp"
#include "sim/scenario/file_groups.hpp"

namespace troupe {

/// Which VMs hold each group of files, or are fetching it.
class Replicas {
 public:
  struct Holder {
    VmId vm;
    std::uint32_t vm_number;
    std::uint32_t older;  ///< The group's holder before this one.
  };

  /// Only with `lists_holders` can `visit_holders` be used.
  Replicas(const FileGroups& file_groups, bool lists_holders);
  /// `last_launches` is the number of VMs in the episode before.
  void reset(std::uint32_t last_launches);

  /// Gives the VM a replica of each group that it lacks, tagged with what `on_added(use)` returns.
  /// `on_held` gets the tags of the others.
  template <class OnAdded, class OnHeld>
  void add(std::span<const FileGroups::Use> uses, VmId id, const Vm& vm, OnAdded on_added, OnHeld on_held) {
    Lookup lookup = lookup_of(vm.number);
    for (const FileGroups::Use& use : uses) {
      Entry* entry = lookup.find(regions_[use.group]);
      if (!entry) [[unlikely]] {
        widen(use.group);
        lookup = lookup_of(vm.number);
        entry = lookup.find(regions_[use.group]);
      }
      if (entry->serial == lookup.serial) {
        on_held(entry->tag);
        continue;
      }
      *entry = {lookup.serial, on_added(use)};
      if (lists_holders_) [[unlikely]]
        add_holder(use.group, id, vm.number);
    }
  }

  /// Each task's uses should come as `later` once, and then as `sooner`. It must be inlined: GCC drops the
  /// call of a function that only prefetches.
  [[gnu::always_inline]] void prefetch(std::span<const FileGroups::Use> later,
                                       std::span<const FileGroups::Use> sooner) const {
    for (const FileGroups::Use& use : later) __builtin_prefetch(&regions_[use.group]);
    for (const FileGroups::Use& use : sooner) {
      const Region region = regions_[use.group];
      __builtin_prefetch(&table_[region.first]);
      __builtin_prefetch(&table_[region.first + region.size - 1]);
    }
  }

  /// Visits at most `most` of a group's holders, newest first. They may have stopped.
  template <class Visit>
  void visit_holders(FileGroupId group, std::uint32_t most, Visit visit) const {
    for (std::uint32_t at = newest_holders_[group]; at != none && most > 0; at = holders_[at].older, --most) {
      visit(holders_[at]);
    }
  }

 private:
  /// Counts the VMs on from episode to episode, so the table needs no clearing: an earlier episode's entry
  /// counts as free.
  using Serial = std::uint32_t;
  struct Entry {
    Serial serial = 0;
    std::uint32_t tag = 0;
  };

  /// A group's own hash table. Tasks that start at about the same time use neighbouring groups, so the
  /// entries of a large workflow are read mostly in order.
  struct Region {
    std::uint32_t first = 0;
    std::uint32_t size = 0;
  };

  /// Looks up one VM's entries.
  struct Lookup {
    /// The VM's entry, or the free one where it belongs. Null if there is neither.
    Entry* find(Region region) const {
      Entry* const entries = table + region.first;
      const std::size_t home = hash * region.size >> 32;
      std::size_t at = home;
      while (entries[at].serial >= oldest && entries[at].serial != serial) [[unlikely]] {
        if (++at == region.size) at = 0;
        if (at == home) return nullptr;
      }
      return entries + at;
    }

    Entry* table;
    Serial oldest;
    Serial serial;
    std::size_t hash;
  };

  static constexpr std::uint32_t none = ~std::uint32_t{};

  Lookup lookup_of(std::uint32_t vm_number) {
    return {table_.data(), first_serial_, first_serial_ + vm_number, std::uint32_t{vm_number * 0x9e3779b9U}};
  }
  void widen(FileGroupId group);
  void add_holder(FileGroupId group, VmId vm, std::uint32_t vm_number);

  std::vector<Entry> table_;
  std::vector<Region> regions_;
  Serial first_serial_ = 1;

  bool lists_holders_;
  std::vector<std::uint32_t> newest_holders_;  ///< By group.
  std::vector<Holder> holders_;
};

}  // namespace troupe
