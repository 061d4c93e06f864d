#include "sim/trace/unquoted.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/trace/formats.hpp"

namespace troupe {
namespace {

/// The cell of `column` takes `surplus` separators with it.
void append_record(std::string& csv, std::string_view record, char separator, std::size_t column,
                   std::size_t surplus) {
  if (record.ends_with('\n')) record.remove_suffix(1);
  if (record.ends_with('\r')) record.remove_suffix(1);
  if (record.starts_with("# ")) record = {};
  for (std::size_t index = 0; !record.empty(); ++index) {
    std::size_t end = record.find(separator);
    for (std::size_t more = index == column ? surplus : 0; more > 0; --more)
      end = record.find(separator, end + 1);
    append_csv_cell(csv, record.substr(0, end));
    csv += ',';
    record = end == std::string_view::npos ? std::string_view{} : record.substr(end + 1);
  }
  csv += '\n';
}

}  // namespace

std::string unquoted_to_csv(const Table& table, const UnquotedColumns& columns) {
  std::string_view rest = table.text_from_header();
  const std::string_view header = take_line(rest);
  const char separator = table.separator();
  const auto separators_in = [&](std::string_view text) -> std::size_t {
    return std::ranges::count(text, separator);
  };
  const std::size_t wanted = separators_in(header);
  std::vector<std::string_view> free_names;
  std::size_t free_column = 0;
  std::optional<std::size_t> first_multiline;
  for (const auto* names : {&columns.single_line, &columns.multiline}) {
    for (const std::string_view name : *names) {
      const auto column = table.find_column(name);
      if (!column) continue;
      free_names.push_back(name);
      free_column = *column;
      if (names == &columns.multiline) first_multiline = std::min(first_multiline.value_or(*column), *column);
    }
  }
  // The lines of a script are indented or short of cells.
  const auto may_start_record = [&](std::string_view line) {
    return separators_in(line) >= *first_multiline && line.find_first_of(" \t") != 0;
  };

  Place place = table.place();
  std::string csv(place.line - 1, '\n');
  append_record(csv, header.substr(header.starts_with("# ") ? 2 : 0), separator, 0, 0);
  while (!rest.empty()) {
    const std::string_view from_start = rest;
    std::size_t separators = separators_in(take_line(rest));
    const std::uint32_t line = ++place.line;
    while (first_multiline && separators > 0 && !rest.empty() &&
           (separators < wanted || !may_start_record(first_line(rest)))) {
      separators += separators_in(take_line(rest));
      ++place.line;
    }
    const std::string_view record = from_start.substr(0, from_start.size() - rest.size());
    const std::size_t surplus = free_names.empty() ? 0 : separators - std::min(separators, wanted);
    if (surplus > 0 && free_names.size() > 1) {
      throw InputError(
          {place.file, line},
          fmt::format("one of the columns {} holds a '{}' here, and there is no telling which; make "
                      "the trace with only one of them",
                      fmt::join(free_names, " and "), printable({&separator, 1})));
    }
    append_record(csv, record, separator, free_column, surplus);
  }
  return csv;
}

std::optional<std::string> aligned_sacct_to_csv(std::string_view text, std::string_view file) {
  const std::size_t dashes = text.substr(0, std::size_t{1} << 16).find("\n--");
  if (dashes == std::string_view::npos) return std::nullopt;
  const std::string_view ruler = trim(first_line(text.substr(dashes + 1)));
  const std::size_t header = text.substr(0, dashes).rfind('\n') + 1;
  if (ruler.find_first_not_of("- ") != std::string_view::npos || ruler.find(' ') == std::string_view::npos ||
      first_line(text.substr(header)).find("Job") == std::string_view::npos) {
    return std::nullopt;
  }
  Place place = Place::in(file, Place::at_offset(file, text, header).line);
  std::string csv(place.line - 1, '\n');
  text = utf8_text(text.substr(header), file);
  const std::string_view names = first_line(text);
  for (; !text.empty(); ++place.line, csv += '\n') {
    const std::string_view line = take_line(text);
    if (trim(line) == ruler) continue;
    bool is_step = false;
    std::string_view cut_short;
    for_each_part(ruler, " ", [&](std::string_view column) {
      const auto part_of = [&](std::string_view whole) {
        return trim(
            whole.substr(std::min<std::size_t>(column.data() - ruler.data(), whole.size()), column.size()));
      };
      const std::string_view cell = part_of(line);
      is_step |= part_of(names).starts_with("JobID") && cell.find('.') != std::string_view::npos;
      if (part_of(names).starts_with("Job") && cell.size() == column.size() && cell.ends_with('+'))
        cut_short = cell;
      append_csv_cell(csv, cell);
      csv += ',';
    });
    if (!cut_short.empty() && !is_step) {
      throw InputError(place,
                       fmt::format("sacct has cut {} short to fit its column; get whole values with: {}",
                                   quoted_name(cut_short), sacct_command));
    }
  }
  return csv;
}

}  // namespace troupe
