#include "campaign/store/metric_reader.hpp"

#include <algorithm>
#include <cmath>

#include "campaign/store/packed_rows.hpp"
#include "campaign/work/row_coverage.hpp"

namespace troupe {

MetricReader::MetricReader(const std::shared_ptr<const std::vector<std::string>>& columns, std::string metric)
    : metric_(std::move(metric)) {
  if (!columns) return;
  column_count_ = columns->size();
  column_ = std::ranges::find(*columns, metric_) - columns->begin();
}

void MetricReader::read(Range range, const Output& output, const std::function<void(Range, double)>& visit) {
  const auto take = [&](Range row, double value) {
    if (!std::isfinite(value)) return;
    found_ += row.count();
    visit(row, value);
  };
  expected_ += column_count_ == 0 ? expected_values(range, output) : range.count();
  if (column_count_ == 0) {
    for (const Record& record : output.records) {
      if (record.kind != Record::Kind::row) continue;
      parser_.numbers(record.text, [&](std::string_view name, double value) {
        if (name == metric_) take(record.range, value);
      });
    }
  } else if (column_ < column_count_) {
    const PackedRows rows{output, range, column_count_};
    for (std::uint64_t row = 0; row < range.count(); ++row) {
      take({range.first + row, range.first + row + 1}, rows.at(row, column_));
    }
  }
}

}  // namespace troupe
