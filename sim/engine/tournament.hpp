#pragma once

#include <cstdint>
#include <vector>

namespace troupe {

/// A tournament tree: a set of keys that gives its least. Unlike a heap it has no branch that depends on the
/// keys, and under noisy runtimes the processor would mispredict those.
class Tournament {
 public:
  using Key = std::uint64_t;
  using Slot = std::uint32_t;
  static constexpr Key vacant = ~Key{};

  Tournament();
  void clear();

  /// `vacant` if there is none.
  Key first() const { return tree_[1]; }

  Slot insert(Key key) {
    if (free_count_ == 0) [[unlikely]]
      grow();
    const Slot slot = free_slots_[--free_count_];
    fill(slot, key);
    return slot;
  }
  void erase(Slot slot) {
    empty(slot);
    give_back(slot);
  }

  // The halves of those two, for a caller that may use a slot again at once.

  void fill(Slot slot, Key key) {
    Key* const tree = tree_.data();
    std::size_t node = leaves_ + slot;
    tree[node] = key;
    do {
      node >>= 2;
      tree[node] = least(tree[node], key);
    } while (node >= least_leaves);
    tree[1] = least(tree[1], key);
  }
  void empty(Slot slot) {
    Key* const tree = tree_.data();
    std::size_t node = leaves_ + slot;
    tree[node] = vacant;
    Key key = least_sibling(tree, node);
    do {
      node >>= 2;
      tree[node] = key;
      key = least(key, least_sibling(tree, node));
    } while (node >= least_leaves);
    tree[1] = key;
  }
  void give_back(Slot slot) { free_slots_[free_count_++] = slot; }

  void subtract_from_all(Key amount);

 private:
  static constexpr std::uint32_t least_leaves = 16;

  /// `std::min` takes references, which can lead the compiler to a branch.
  static Key least(Key left, Key right) { return left < right ? left : right; }
  static Key least_sibling(const Key* tree, std::size_t node) {
    return least(tree[node ^ 1], least(tree[node ^ 2], tree[node ^ 3]));
  }

  void grow();

  std::vector<Key> tree_;  ///< Node n holds the least of nodes 4n to 4n + 3. The slots are the leaves.
  std::vector<Slot> free_slots_;
  std::uint32_t leaves_ = least_leaves;
  std::uint32_t free_count_ = leaves_;
};

}  // namespace troupe
