#include "sim/engine/tournament.hpp"

#include <algorithm>
#include <numeric>

namespace troupe {

Tournament::Tournament() : tree_(2 * least_leaves, vacant), free_slots_(least_leaves) {
  std::iota(free_slots_.begin(), free_slots_.end(), 0);
}

void Tournament::clear() {
  if (free_count_ == leaves_) return;
  std::ranges::fill(tree_, vacant);
  std::iota(free_slots_.begin(), free_slots_.end(), 0);
  free_count_ = leaves_;
}

void Tournament::subtract_from_all(Key amount) {
  for (Key& key : tree_) key = key == vacant ? vacant : key - amount;
}

void Tournament::grow() {
  // The old tree becomes the first of the new root's four subtrees.
  std::vector<Key> tree(4 * tree_.size(), vacant);
  for (std::size_t width = 1; width <= leaves_; width *= 4) {
    std::copy_n(tree_.begin() + width, width, tree.begin() + 4 * width);
  }
  tree[1] = tree_[1];
  tree_ = std::move(tree);
  free_count_ = 3 * leaves_;
  free_slots_.resize(4 * std::size_t{leaves_});
  // The lowest slots go first, which keeps the used part of a large tree small.
  std::iota(free_slots_.rbegin() + leaves_, free_slots_.rend(), leaves_);
  leaves_ *= 4;
}

}  // namespace troupe
