#include "sim/scenario/file_groups.hpp"

#include <algorithm>

namespace troupe {
namespace {

/// Sorts files into groups by the lists that hold them: each list splits the groups that it cuts across.
class Partition {
 public:
  explicit Partition(std::size_t files) : group_of_(files), splits_(1) {}

  void split(std::span<const FileUse> list) {
    const auto first_new = static_cast<std::uint32_t>(splits_.size());
    for (const FileUse& use : list) {
      const std::uint32_t group = group_of_[use.file];
      if (group >= first_new) continue;
      if (splits_[group] < first_new) {
        splits_[group] = static_cast<std::uint32_t>(splits_.size());
        splits_.push_back(0);
      }
      group_of_[use.file] = splits_[group];
    }
  }

  std::uint32_t group_of(FileId file) const { return group_of_[file]; }
  std::size_t group_count() const { return splits_.size(); }

 private:
  std::vector<std::uint32_t> group_of_;
  std::vector<std::uint32_t> splits_;  ///< The group that each group last split into.
};

}  // namespace

FileGroups::FileGroups(const Workflow& workflow) : tasks_(workflow.size() + 1) {
  Partition partition{workflow.file_names.size()};
  for (TaskId task = 0; task < workflow.size(); ++task) {
    partition.split(workflow.inputs[task]);
    partition.split(workflow.outputs[task]);
  }
  std::vector<std::uint32_t> touches(workflow.file_names.size());
  for (const FileUse& use : workflow.inputs.items) ++touches[use.file];
  for (const FileUse& use : workflow.outputs.items) ++touches[use.file];
  const auto is_private = [&](const FileUse& input) {
    return touches[input.file] == 1 || input.size_bytes == 0;
  };

  constexpr FileGroupId unread = ~FileGroupId{};
  std::vector<FileGroupId> id_of(partition.group_count(), unread);
  for (const FileUse& input : workflow.inputs.items) {
    FileGroupId& group = id_of[partition.group_of(input.file)];
    if (group == unread && !is_private(input)) group = count_++;
  }

  std::vector<std::size_t> past_latest_use(count_);
  for (TaskId task = 0; task < workflow.size(); ++task) {
    const auto add = [&](FileId file, double read_bytes) {
      const FileGroupId group = id_of[partition.group_of(file)];
      if (group == unread) return;
      if (past_latest_use[group] <= tasks_[task].first) {
        uses_.push_back({group, 0});
        past_latest_use[group] = uses_.size();
      }
      uses_[past_latest_use[group] - 1].read_bytes += read_bytes;
    };
    for (const FileUse& input : workflow.inputs[task]) {
      if (is_private(input)) {
        tasks_[task].private_bytes += static_cast<double>(input.size_bytes);
      } else {
        add(input.file, static_cast<double>(input.size_bytes));
      }
    }
    tasks_[task].first_write = static_cast<std::uint32_t>(uses_.size());
    for (const FileUse& output : workflow.outputs[task]) add(output.file, 0);
    tasks_[task + 1].first = static_cast<std::uint32_t>(uses_.size());
  }
}

}  // namespace troupe
