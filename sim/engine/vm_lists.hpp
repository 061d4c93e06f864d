#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace troupe {

/// A VM's place in its fleet. Once the VM has stopped, the next one of its type takes the same place.
using VmId = std::uint32_t;
inline constexpr VmId no_vm = ~VmId{};

/// A fixed number of linked lists of VMs, newest first. A VM is in one of them at most.
class VmLists {
 public:
  using List = std::uint32_t;

  explicit VmLists(List lists = 0) : links_(lists), filled_(lists / 64 + 1), lists_(lists) {}

  void clear() {
    for (List list = 0; list < lists_; ++list) links_[list] = {list, list};
    for (std::uint64_t& bits : filled_) bits = 0;
  }
  void make_room(std::size_t vms) { links_.resize(lists_ + vms); }

  void insert(List list, VmId vm) {
    const Node node = lists_ + vm;
    const Node next = links_[list].next;
    links_[node] = {list, next};
    links_[next].previous = node;
    links_[list].next = node;
    filled_[list / 64] |= std::uint64_t{1} << (list % 64);
  }
  void remove(List list, VmId vm) {
    const Node previous = links_[lists_ + vm].previous;
    const Node next = links_[lists_ + vm].next;
    links_[previous].next = next;
    links_[next].previous = previous;
    filled_[list / 64] ^= std::uint64_t{previous == next} << (list % 64);
  }

  /// Each gives `no_vm` past the list's end.
  VmId newest(List list) const { return vm_at(links_[list].next); }
  VmId newer(VmId vm) const { return vm_at(links_[lists_ + vm].previous); }

  /// The newest VM of the first list that holds one and that `accept` takes.
  template <class Accept>
  VmId find(Accept accept) const {
    List first = 0;
    for (std::uint64_t bits : filled_) {
      for (; bits != 0; bits &= bits - 1) {
        const List list = first + static_cast<List>(std::countr_zero(bits));
        if (accept(list)) return links_[list].next - lists_;
      }
      first += 64;
    }
    return no_vm;
  }

 private:
  using Node = std::uint32_t;  ///< The lists' own heads come first, which closes each list into a ring.
  struct Link {
    Node previous;
    Node next;
  };

  VmId vm_at(Node node) const { return node < lists_ ? no_vm : node - lists_; }

  std::vector<Link> links_;
  std::vector<std::uint64_t> filled_;  ///< A bit for each list that holds a VM.
  List lists_;
};

}  // namespace troupe
