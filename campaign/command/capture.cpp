#include "campaign/command/capture.hpp"

#include <fmt/core.h>
#include <simdjson.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "sim/base/text.hpp"
#include "sim/settings/value.hpp"

namespace troupe {
namespace {

constexpr std::size_t last_lines_bytes = 2000;
constexpr int last_lines_count = 10;

std::string_view last_bytes(std::string_view text, std::size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

/// Programs print numbers that JSON lacks. NaN and infinities become null; .5, 5. and +5 become what they
/// mean.
std::string with_json_numbers(std::string_view line) {
  constexpr std::array<std::string_view, 3> words{"nan", "inf", "infinity"};
  std::string repaired;
  while (!line.empty()) {
    std::size_t length = 1;
    if (line[0] == '"') {
      while (length < line.size() && line[length] != '"') length += line[length] == '\\' ? 2 : 1;
      ++length;
    } else {
      length = std::max<std::size_t>(1, line.find_first_of("\"{}[]:, \t"));
    }
    const std::string_view token = line.substr(0, length);
    const std::string_view word = token.substr(token[0] == '-' || token[0] == '+' ? 1 : 0);
    const auto is_word = [&](std::string_view known) { return equal_ignoring_case(known, word); };
    const auto number =
        token[0] == '+' || token.find('.') != std::string_view::npos ? parse_number(token) : std::nullopt;
    repaired += std::ranges::any_of(words, is_word) ? "null"
                : number                            ? fmt::format("{}", *number)
                                                    : std::string{token};
    line.remove_prefix(token.size());
  }
  return repaired;
}

}  // namespace

void CappedLog::add(std::string_view bytes) {
  total_bytes_ += bytes.size();
  head_ += bytes.substr(0, half_bytes_ - head_.size());
  const std::size_t kept = std::max(half_bytes_, last_lines_bytes);
  tail_ += last_bytes(bytes, kept);
  if (tail_.size() > 2 * kept) tail_.erase(0, tail_.size() - kept);
}

std::string CappedLog::text() const {
  if (half_bytes_ == 0) return {};
  const std::uint64_t after_head = total_bytes_ - head_.size();
  if (after_head <= half_bytes_) return fmt::format("{}{}", head_, last_bytes(tail_, after_head));
  return fmt::format("{}\n[{} bytes left out]\n{}", head_, count_text(after_head - half_bytes_),
                     last_bytes(tail_, half_bytes_));
}

std::string CappedLog::last_lines() const {
  std::string_view rest = trim(last_bytes(tail_, last_lines_bytes));
  std::string lines;
  for (int count = 0; count < last_lines_count && !rest.empty(); ++count) {
    const std::size_t start = rest.rfind('\n') + 1;  // 0 if there is no line end.
    lines.insert(0, fmt::format("\n    {}", rest.substr(start)));
    rest = rest.substr(0, start == 0 ? 0 : start - 1);
  }
  return lines;
}

void Capture::on_output(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t line_end = bytes.find('\n');
    const std::string_view piece =
        bytes.substr(0, line_end == std::string_view::npos ? line_end : line_end + 1);
    bytes.remove_prefix(piece.size());
    if (line_is_log_) {
      output_.add(piece);
    } else {
      line_ += piece;
      const std::size_t start = line_.find_first_not_of(" \t");
      const bool opens_object = start != std::string::npos && line_[start] == '{';
      const bool too_long = line_.size() > max_row_bytes_per_process;
      overflowed_ = overflowed_ || (too_long && opens_object);
      line_is_log_ = too_long || (start != std::string::npos && !opens_object);
      if (line_is_log_) output_.add(line_);
      if (line_is_log_) line_.clear();
    }
    if (piece.ends_with('\n')) end_line();
  }
}

void Capture::end_line() {
  if (!line_.empty() && !take_row()) {
    output_.add(line_);
    static std::atomic_flag has_warned;
    if (line_.find(':') != std::string::npos && !has_warned.test_and_set()) {
      spdlog::warn(
          "sample {} printed a line that is not a JSON object, so it and any like it are logs, not rows: {}",
          samples_.first, printable(trim(line_).substr(0, 200)));
    }
  }
  line_.clear();
  line_is_log_ = false;
}

bool Capture::take_row() {
  Record row{samples_, Record::Kind::row, std::string{trim(line_)}};
  if (!row.text.ends_with('}')) return false;
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.allocate(row.text.size(), max_nesting)) return false;
  if (parser.parse(row.text).get(object)) {
    row.text = with_json_numbers(row.text);
    if (parser.parse(row.text).get(object)) return false;
  }
  if (std::uint64_t sample = 0;
      !object["sample"].get(sample) && sample >= samples_.first && sample < samples_.end) {
    row.range = {sample, sample + 1};
  }
  row_bytes_ += row.text.size();
  overflowed_ = overflowed_ || row_bytes_ > max_row_bytes_per_process || rows_.size() == max_rows_per_process;
  if (!overflowed_) rows_.push_back(std::move(row));
  return true;
}

std::string Capture::last_words() const {
  if (const std::string lines = error_.last_lines(); !lines.empty()) return "; standard error ends:" + lines;
  if (const std::string lines = output_.last_lines(); !lines.empty())
    return "; standard output ends:" + lines;
  return {};
}

void Capture::move_into(std::vector<Record>& records, bool mark_range) {
  if (std::string text = output_.text(); !text.empty() || mark_range) {
    records.push_back({samples_, Record::Kind::standard_output, std::move(text)});
  }
  if (std::string text = error_.text(); !text.empty()) {
    records.push_back({samples_, Record::Kind::standard_error, std::move(text)});
  }
  const auto first_sample = [](const Record& row) { return row.range.first; };
  if (!std::ranges::is_sorted(rows_, {}, first_sample)) std::ranges::stable_sort(rows_, {}, first_sample);
  records.insert(records.end(), std::move_iterator{rows_.begin()}, std::move_iterator{rows_.end()});
}

}  // namespace troupe
