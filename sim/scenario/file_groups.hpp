#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/workflow/workflow.hpp"

namespace troupe {

using FileGroupId = std::uint32_t;

/// A workflow's files as transfers see them. Files with the same writers and readers are always in the same
/// places, so an episode follows them as one group.
class FileGroups {
 public:
  struct Use {
    FileGroupId group;
    double read_bytes;  ///< 0 for a write.
  };

  explicit FileGroups(const Workflow& workflow);

  FileGroupId count() const { return count_; }
  std::span<const Use> all_uses() const { return uses_; }
  /// Its reads, and then those of its writes that some task reads.
  std::span<const Use> uses(TaskId task) const { return between(tasks_[task].first, tasks_[task + 1].first); }
  std::span<const Use> reads(TaskId task) const {
    return between(tasks_[task].first, tasks_[task].first_write);
  }
  /// The size of the inputs that no other task touches. No VM can hold them already.
  double private_bytes(TaskId task) const { return tasks_[task].private_bytes; }
  void prefetch(TaskId task) const { __builtin_prefetch(&tasks_[task]); }

 private:
  struct TaskUses {
    std::uint32_t first = 0;
    std::uint32_t first_write = 0;
    double private_bytes = 0;
  };

  std::span<const Use> between(std::uint32_t first, std::uint32_t end) const {
    return {uses_.data() + first, uses_.data() + end};
  }

  FileGroupId count_ = 0;
  std::vector<Use> uses_;
  std::vector<TaskUses> tasks_;  ///< With one more at the end.
};

}  // namespace troupe
