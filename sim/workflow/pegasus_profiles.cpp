#include "sim/workflow/pegasus_profiles.hpp"

#include <fmt/core.h>

#include "sim/base/text.hpp"
#include "sim/workflow/formats.hpp"

namespace troupe {
namespace {

std::string full_name(const Transformation& program) {
  return fmt::format("{}::{}:{}", program.name_space, program.name,
                     program.version.empty() ? "1.0" : program.version);
}

}  // namespace

void PegasusProfiles::set(const ProfileKey& key, std::string_view value, const WorkflowBuilder& builder) {
  for (std::size_t i = 0; i < profile_keys.size(); ++i) {
    if (equal_ignoring_case(key.key, profile_keys[i].key) &&
        equal_ignoring_case(key.name_space, profile_keys[i].name_space))
      values_[i] = read_number(trim(value), key.key, builder);
  }
}

PegasusProfiles PegasusProfiles::overridden_by(const PegasusProfiles& other) const {
  PegasusProfiles merged = *this;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (other.values_[i]) merged.values_[i] = other.values_[i];
  }
  return merged;
}

void TransformationCatalog::add(const Transformation& program, const PegasusProfiles& profiles) {
  std::vector<PegasusProfiles>& sites = sites_by_program_[full_name(program)];
  if (std::ranges::find(sites, profiles) == sites.end()) sites.push_back(profiles);
}

void TransformationCatalog::apply(TaskId task, const Transformation& program, const PegasusProfiles& own,
                                  WorkflowBuilder& builder) const {
  PegasusProfiles profiles = own;
  const auto found =
      sites_by_program_.empty() ? sites_by_program_.end() : sites_by_program_.find(full_name(program));
  if (found != sites_by_program_.end()) {
    profiles = own.overridden_by(found->second.front());
    for (const PegasusProfiles& site : found->second) {
      const PegasusProfiles there = own.overridden_by(site);
      if (there.runtime_s() == profiles.runtime_s() && there.cores() == profiles.cores()) continue;
      builder.fail(
          fmt::format("the runtime or cores of {} differ from site to site; leave one site in the "
                      "transformation catalog",
                      quoted_name(program.name)));
    }
  }
  if (const auto runtime_s = profiles.runtime_s()) builder.set_runtime(task, *runtime_s);
  if (const auto cores = profiles.cores()) builder.set_cores(task, *cores);
}

}  // namespace troupe
