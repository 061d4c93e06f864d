#include "analysis/results/row_reader.hpp"

#include <algorithm>

namespace troupe {
namespace {

/// A printed key's column. Keys such as KEY and "output.KEY" all move past those of `own` that are like them,
/// and equally far, so that no two meet.
std::string name_for(std::string_view key, const std::vector<Label>& own) {
  const DisplacedName printed{key};
  std::size_t least = SIZE_MAX;
  std::size_t most = 0;
  for (const Label& label : own) {
    const DisplacedName column{label.key};
    if (column.base != printed.base) continue;
    least = std::min(least, column.depth);
    most = std::max(most, column.depth);
  }
  std::string name{key};
  for (std::size_t depth = least; printed.depth >= least && depth <= most; ++depth)
    name = displaced_name(name);
  return name;
}

}  // namespace

RowReader::RowReader(StoreReader& store, const Selection& selection, Role role) : store_(store), role_(role) {
  for (const StoredJob& job : selection.jobs) {
    if (job.role == role && (has_index() || selection.is_reduce(job))) jobs_.push_back(&job);
  }
}

std::vector<std::string> RowReader::packed_names(const StoredJob& job,
                                                 const std::vector<Label>& labels) const {
  std::vector<std::string> names = *job.columns;
  for (std::string& name : names) {
    if (name == index_name() || find_label(labels, name)) name = displaced_name(name);
  }
  return names;
}

void RowReader::read_program_rows(const StoredJob& job, const std::vector<Label>& labels,
                                  const std::function<void(const std::vector<RowField>&)>& visit) {
  std::vector<Label> own = labels;
  std::vector<RowField> fields;
  const auto add_own = [&](const std::string& name, std::uint64_t number) {
    own.push_back({name, std::to_string(number)});
    fields.push_back({name, own.back().value});
  };
  store_.read(job, [&](Range, const Output& output) {
    for (const Record& record : output.records) {
      if (record.kind != Record::Kind::row) continue;
      own.resize(labels.size());
      fields.clear();
      if (has_index()) add_own(index_name(), record.range.first);
      if (has_index() && is_chunk_row(job, record))
        add_own(find_label(labels, "count") ? "chunk.count" : "count", record.range.count());
      for (const auto& field : parser_.fields(record.text)) {
        const Label* same = find_label(own, field.key);
        fields.push_back({name_for(field.key, own), field.text, field.is_string,
                          same && repeats(field.text, same->value)});
      }
      visit(fields);
    }
  });
}

}  // namespace troupe
