#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/workflow/builder.hpp"

// How Pegasus arrives at a job's runtime and cores, in its XML and its YAML alike.

namespace troupe {

struct ProfileKey {
  std::string_view name_space;
  std::string_view key;
};

/// Two for the runtime and then three for the cores. Of either kind, the first that is set counts.
inline constexpr std::array<ProfileKey, 5> profile_keys{{{"pegasus", "runtime"},
                                                         {"pegasus", "job.runtime"},
                                                         {"condor", "request_cpus"},
                                                         {"pegasus", "cores"},
                                                         {"globus", "count"}}};

class PegasusProfiles {
 public:
  /// Ignores what is not among `profile_keys`.
  void set(const ProfileKey& key, std::string_view value, const WorkflowBuilder& builder);
  PegasusProfiles overridden_by(const PegasusProfiles& other) const;
  bool operator==(const PegasusProfiles&) const = default;

  std::optional<double> runtime_s() const { return values_[0] ? values_[0] : values_[1]; }
  std::optional<double> cores() const {
    return values_[2] ? values_[2] : values_[3] ? values_[3] : values_[4];
  }

 private:
  std::array<std::optional<double>, profile_keys.size()> values_;
};

/// A program, as a job or the catalog names it.
struct Transformation {
  std::string_view name_space;
  std::string_view name;
  std::string_view version;
};

/// The transformation catalog that a workflow's file holds.
class TransformationCatalog {
 public:
  /// Call it for each site that has the program.
  void add(const Transformation& program, const PegasusProfiles& profiles);
  /// Sets a task's runtime and cores. The catalog's profiles override the job's own, as in Pegasus. Refuses
  /// figures that depend on the site.
  void apply(TaskId task, const Transformation& program, const PegasusProfiles& own,
             WorkflowBuilder& builder) const;

 private:
  std::map<std::string, std::vector<PegasusProfiles>> sites_by_program_;
};

}  // namespace troupe
