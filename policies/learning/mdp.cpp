#include "policies/learning/mdp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sim/base/text.hpp"

namespace troupe {

// Each stands in a file of its own.
extern const MdpKind fleet_mdp;
extern const MdpKind gari_mdp;
extern const MdpKind reassign_mdp;
extern const MdpKind placement_mdp;

namespace {

constexpr std::array kinds{&fleet_mdp, &gari_mdp, &reassign_mdp, &placement_mdp};

template <class Problem>
std::unique_ptr<Problem> make_mdp(const Value& setting, const PolicyContext& context,
                                  std::unique_ptr<Problem> (*make)(Fields&, const PolicyContext&)) {
  const std::string_view name = mdp_kind(setting).name;
  Fields settings = Fields::named(setting, fmt::format("mdp '{}'", name));
  settings.find("name");
  settings.find("label");
  settings.record("name", name);
  std::unique_ptr<Problem> mdp = make(settings, context);
  MdpLayout& layout = mdp->layout;
  const Value resolved = settings.finish();
  layout.mdp = resolved.table().size() == 1 ? Value{name} : resolved;
  for (const VmType& type : context.scenario.cloud->types) layout.vm_types.push_back(type.name);
  if (layout.state_count() * layout.actions.size() > max_table_entries) {
    settings.refuse(
        "name",
        fmt::format("mdp '{}' would need {} states of {} actions here; the limit is {} in all", name,
                    count_text(layout.state_count()), layout.actions.size(), count_text(max_table_entries)));
  }
  return mdp;
}

}  // namespace

std::uint64_t MdpLayout::state_count() const {
  std::uint64_t count = 1;
  for (const StateFeature& feature : features)
    count = std::min<std::uint64_t>(count * feature.values.size(), ~StateId{});
  return count;
}

std::vector<std::size_t> MdpLayout::digits(StateId state) const {
  std::vector<std::size_t> found(features.size());
  for (std::size_t rest = state, feature = features.size(); feature-- > 0;) {
    found[feature] = rest % features[feature].values.size();
    rest /= features[feature].values.size();
  }
  return found;
}

QTable MdpLayout::make_table() const {
  return {static_cast<StateId>(state_count()), static_cast<ActionId>(actions.size()), initial_value};
}

std::string Mdp::describe(StateId state, ActionId action) const {
  std::vector<std::string> parts;
  for (const std::size_t digit : layout.digits(state)) {
    const StateFeature& feature = layout.features[parts.size()];
    parts.push_back(feature.name + " " + feature.values[digit]);
  }
  return fmt::format("{}: {}", fmt::join(parts, ", "), layout.actions[action]);
}

std::span<const MdpKind* const> mdp_kinds() { return kinds; }

const MdpKind& mdp_kind(const Value& setting) {
  std::array<std::string_view, kinds.size()> names;
  std::ranges::transform(kinds, names.begin(), &MdpKind::name);
  return *kinds[Fields::named(setting, "mdp").choice("name", names)];
}

std::unique_ptr<ScalingMdp> make_scaling_mdp(const Value& setting, const PolicyContext& context) {
  return make_mdp(setting, context, mdp_kind(setting).make_autoscaler);
}

std::unique_ptr<SchedulingMdp> make_scheduling_mdp(const Value& setting, const PolicyContext& context) {
  if (context.fixed_fleet.empty()) {
    throw InputError(setting.place,
                     fmt::format("mdp '{}' places tasks on known VMs, so it needs the autoscaler "
                                 "'fixed'",
                                 mdp_kind(setting).name));
  }
  return make_mdp(setting, context, mdp_kind(setting).make_scheduler);
}

}  // namespace troupe
