#include "actors/coordinator/job_state.hpp"

#include <algorithm>

#include "campaign/store/output_files.hpp"

namespace troupe {
namespace {

bool is_inside(Range inner, Range outer) {
  return !inner.empty() && inner.first >= outer.first && inner.end <= outer.end;
}

}  // namespace

std::vector<Range> JobState::missing(Range range) const {
  std::vector<Range> all;
  for (const Range undone : done.gaps({range.first, std::min(range.end, samples)})) {
    for (const Range gap : failed.gaps(undone)) all.push_back(gap);
  }
  return all;
}

std::optional<std::string> JobState::find_fault(const Result& result) const {
  const Range range = result.range;
  if (range.first > range.end || range.end > max_samples) return "its range is impossible";
  static const Output nothing;
  const Output& output = result.output ? *result.output : nothing;
  if (output.packed.size() != range.count() * (columns ? columns->size() : 0) * sizeof(double))
    return "its rows do not match its range";
  if (!range.empty() && !result.output) return "it has no output";
  if (!range.empty() && shape == Shape::sequential && !result.state) return "it has no state";
  for (const Record& record : output.records) {
    if (!is_inside(record.range, range)) return "a record lies outside its range";
  }
  for (const OutputFile& written : output.files) {
    if (!is_inside(written.range, range)) return "a file lies outside its range";
    if (!is_contained_name(written.file.path())) return "a file's name leads outside its folder";
  }
  if (result.failed && !std::ranges::all_of(result.failed->files, is_contained_name, &FileRef::path))
    return "a file's name leads outside its folder";
  return std::nullopt;
}

bool JobState::is_progress(const Result& result) const {
  if (!result.range.empty() || result.failed) return true;
  if (!result.checkpoint) return false;
  const auto last = checkpoints.find(result.checkpoint->first);
  return last == checkpoints.end() || last->second.hash != result.checkpoint->file.hash;
}

std::vector<Range> JobState::wanted(const Result& result) const {
  const Range range = result.range;
  if (settled || given_up || range.empty() || range.first >= samples) return {};
  std::vector<Range> lacking = done.gaps({range.first, std::min(range.end, samples)});
  bool fits = true;
  if (shape == Shape::whole) {
    fits = lacking == std::vector{range} && fits_grid(range);
  } else if (shape == Shape::sequential) {
    const bool follows = result.from == (state ? state->hash : Digest{});
    fits = lacking == std::vector{Range{done.count(), range.end}} && (follows || range.first < done.count());
  }
  return fits ? lacking : std::vector<Range>{};
}

bool ReleasedJob::fits_grid(Range range) const {
  return chunk_size == 0 ||
         (range.first % chunk_size == 0 && range.end == std::min(range.first + chunk_size, samples));
}

}  // namespace troupe
