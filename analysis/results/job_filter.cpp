#include "analysis/results/job_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

struct Candidate {
  const StoredJob* job;
  std::vector<Label> labels;

  const std::string* value(std::string_view key) const {
    const Label* label = find_label(labels, key);
    return label ? &label->value : nullptr;
  }
};

/// The distinct texts that `pick` adds for the candidates' labels, in order.
template <class Pick>
std::vector<std::string_view> distinct(const std::vector<Candidate>& candidates, Pick pick) {
  std::vector<std::string_view> texts;
  std::unordered_set<std::string_view> seen;
  for (const Candidate& candidate : candidates) {
    for (const Label& label : candidate.labels) {
      if (const std::string* text = pick(label); text && seen.insert(*text).second) texts.emplace_back(*text);
    }
  }
  return texts;
}

std::vector<std::string_view> keys_of(const std::vector<Candidate>& candidates) {
  return distinct(candidates, [](const Label& label) { return &label.key; });
}

std::vector<std::string_view> values_of(const std::vector<Candidate>& candidates, std::string_view key) {
  return distinct(candidates, [&](const Label& label) { return label.key == key ? &label.value : nullptr; });
}

std::string list_text(const std::vector<std::string_view>& values) {
  constexpr std::size_t most = 8;
  const auto shown = std::span{values}.first(std::min(values.size(), most));
  const std::string text = printable(fmt::format("'{}'", fmt::join(shown, "', '")));
  return values.size() > most ? fmt::format("{} and {} more", text, count_text(values.size() - most)) : text;
}

/// Whether `part` stands in `text`, in any letter case, and cuts no number: "vms=4" is no part of "vms=40".
bool holds_part(std::string_view text, std::string_view part) {
  const std::string padded = "  " + lower_case(text) + "  ";
  const std::string wanted = lower_case(part);
  const auto is_digit = [&](std::size_t at) { return padded[at] >= '0' && padded[at] <= '9'; };
  const auto is_in_number = [&](std::size_t at) {
    return is_digit(at) || (padded[at] == '.' && is_digit(at - 1) && is_digit(at + 1));
  };
  const auto cuts_number = [&](std::size_t at) { return is_in_number(at - 1) && is_in_number(at); };
  for (std::size_t at = padded.find(wanted, 2); at != std::string::npos; at = padded.find(wanted, at + 1)) {
    if (!cuts_number(at) && !cuts_number(at + wanted.size())) return true;
  }
  return false;
}

/// The values that `typed` stands for: the one spelt so, else the one equal to it as a number, else those
/// that it is a part of.
std::vector<std::string_view> meant_values(std::vector<std::string_view> values, std::string_view typed) {
  if (std::ranges::count(values, typed) > 0) return {typed};
  const std::optional<double> number = parse_number(typed);
  const auto is_equal = [&](std::string_view value) { return number && parse_number(value) == number; };
  const bool has_equal = std::ranges::any_of(values, is_equal);
  std::erase_if(values, [&](std::string_view value) {
    return has_equal ? !is_equal(value) : parse_number(value) || !holds_part(value, typed);
  });
  if (has_equal && values.size() > 1) {
    throw InputError(fmt::format("--where: '{}' could be any of {}; type one exactly", printable(typed),
                                 list_text(values)));
  }
  return values;
}

/// What a condition means is settled among `all`, so that it does not depend on the other conditions.
void keep_meeting(std::vector<Candidate>& candidates, const std::vector<Candidate>& all,
                  std::string_view condition) {
  const std::size_t sign = condition.find('=');
  if (sign == std::string_view::npos) {
    throw InputError(fmt::format("--where takes KEY=VALUE, not '{}'", printable(condition)));
  }
  const std::string_view typed_key = trim(condition.substr(0, sign));
  const std::string_view typed = trim(condition.substr(sign + 1));
  const std::vector<std::string_view> keys = keys_of(candidates);
  const std::string key{keys[choose_name("key", typed_key, keys)]};

  const std::vector<std::string_view> listed = meant_values(values_of(all, key), typed);
  const std::unordered_set<std::string_view> meant{listed.begin(), listed.end()};
  const auto misses = [&](const Candidate& each) {
    return !each.value(key) || !meant.contains(*each.value(key));
  };
  if (std::ranges::all_of(candidates, misses)) {
    throw InputError(fmt::format("no {} is '{}'; there are {}", printable(key), printable(typed),
                                 list_text(values_of(candidates, key))));
  }
  std::erase_if(candidates, misses);
}

std::vector<Candidate> find_candidates(const Selection& selection, const std::vector<std::string>& where,
                                       const JobFilter::Labeller& labels_of = {}) {
  std::vector<Candidate> all;
  all.reserve(selection.jobs.size());
  for (const StoredJob& job : selection.jobs)
    all.push_back({&job, labels_of ? labels_of(job) : selection.labels_of(job)});
  std::vector<Candidate> candidates = all;
  for (const std::string& condition : where) keep_meeting(candidates, all, condition);
  return candidates;
}

}  // namespace

std::vector<const StoredJob*> JobFilter::matches(const Selection& selection) const {
  std::vector<const StoredJob*> jobs;
  for (const Candidate& candidate : find_candidates(selection, where)) jobs.push_back(candidate.job);
  return jobs;
}

void JobFilter::narrow(Selection& selection, const Labeller& labels_of) const {
  if (where.empty()) return;
  std::vector<StoredJob> kept;
  for (const Candidate& candidate : find_candidates(selection, where, labels_of))
    kept.push_back(*candidate.job);
  selection.jobs = std::move(kept);
}

const StoredJob& JobFilter::one(const Selection& selection, Role role) const {
  std::vector<Candidate> candidates = find_candidates(selection, where);
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.job->role != role; });
  if (candidates.empty() && role == Role::curve) throw InputError("that is no training");
  if (candidates.empty()) {
    throw InputError("that has no samples: its training has not finished, or `select` did not choose it");
  }
  if (candidates.size() == 1) return *candidates.front().job;

  std::string advice;
  for (const std::string_view key : keys_of(candidates)) {
    const std::vector<std::string_view> values = values_of(candidates, key);
    if (values.size() == 1) continue;
    if (key == "experiment") throw InputError("choose with --experiment: " + list_text(values));
    advice += fmt::format("\n  --where {}=VALUE, one of {}", printable(key), list_text(values));
  }
  throw InputError(
      fmt::format("{} cells or repetitions match; choose one with{}", count_text(candidates.size()), advice));
}

}  // namespace troupe
