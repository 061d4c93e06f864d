#include "analysis/results/summary_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "analysis/results/summary.hpp"
#include "campaign/store/packed_rows.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t exact_quantile_rows = 1 << 18;

/// Appends the columns from `mean` on.
void add_statistics(Value::List& row, MetricSummary& metric) {
  const Moments& rows = metric.rows();
  const double mean = metric.mean();
  const double reach = metric.half_width();
  const bool has_values = rows.count() > 0;
  row.insert(row.end(), {mean, rows.deviation(), mean - reach, mean + reach, has_values ? rows.min() : NAN});
  for (const double quantile :
       has_values ? metric.quantiles->at(box_shares) : std::vector<double>(box_shares.size(), NAN))
    row.emplace_back(quantile);
  row.insert(row.end(), {has_values ? rows.max() : NAN, metric.missing});
}

/// Whether a cell that has no value of another cell's metric misses it.
bool misses(const CellJobs& cell, const CellSummary& summary, const std::string& metric) {
  if (summary.expected_values == 0 || summary.has_more_metrics ||
      std::ranges::count(summary.metrics, metric, &MetricSummary::name) > 0 ||
      std::ranges::count(summary.repeated, metric) > 0)
    return false;
  const StoredJob& job = *cell.jobs[0];
  return !has_packed_rows(job) || std::ranges::count(*job.columns, metric) > 0;
}

/// The metrics of some cells, in the order first met, and up to `max_metrics`.
std::vector<std::string> metrics_of(StoreReader& store, std::span<const CellJobs> cells) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const CellJobs& cell : cells) {
    for (const MetricSummary& metric : summarise(store, cell, [](auto...) { return 0; }).metrics) {
      if (names.size() < max_metrics && seen.insert(metric.name).second) names.push_back(metric.name);
    }
    if (has_packed_rows(*cell.jobs[0]) && !names.empty()) break;
  }
  return names;
}

}  // namespace

std::vector<TableWriter::Column> summary_columns(const std::vector<CellJobs>& cells) {
  std::vector<TableWriter::Column> columns{{"metric"}, {"n", true}};
  if (std::ranges::any_of(cells, &CellJobs::has_repetitions)) columns.push_back({"repetitions", true});
  for (const char* name : {"mean", "sd", "ci95_low", "ci95_high", "min", "p05", "p25", "median", "p75", "p95",
                           "max", "missing"}) {
    columns.push_back({name, true});
  }
  return columns;
}

std::vector<std::string> visit_summary(
    StoreReader& store, const Selection& selection, const std::vector<CellJobs>& cells,
    const std::function<void(const CellJobs&, const Value::List&)>& visit) {
  const bool has_repetitions = std::ranges::any_of(cells, &CellJobs::has_repetitions);
  const auto row_of = [&](const CellJobs& cell, MetricSummary& metric) {
    Value::List row{metric.name, metric.rows().count()};
    if (has_repetitions) row.push_back(cell.has_repetitions ? Value{metric.repetitions.count()} : Value{});
    add_statistics(row, metric);
    return row;
  };
  std::set<std::string> notes;
  std::optional<std::vector<std::string>> metrics;  // Of the current experiment, once they are needed.
  for (const CellJobs& cell : cells) {
    if (&cell != cells.data() && (&cell - 1)->experiment != cell.experiment) metrics.reset();
    CellSummary summary = summarise(store, cell, [](auto...) { return exact_quantile_rows; });
    for (MetricSummary& metric : summary.metrics) visit(cell, row_of(cell, metric));
    if (summary.has_more_metrics)
      notes.insert(fmt::format("only a cell's first {} metrics are summarised", count_text(max_metrics)));

    // A simulation's metric may just not apply to a cell, unless the cell has none at all.
    const bool may_miss_some =
        has_packed_rows(*cell.jobs[0])
            ? summary.metrics.empty()
            : workload_kind(selection.plan.experiments[cell.experiment].kind).runs_program;
    if (!may_miss_some) continue;
    const std::span alike{std::ranges::lower_bound(cells, cell.experiment, {}, &CellJobs::experiment),
                          std::ranges::upper_bound(cells, cell.experiment, {}, &CellJobs::experiment)};
    if (alike.size() == 1) continue;
    if (!metrics) metrics = metrics_of(store, alike);
    for (const std::string& name : *metrics) {
      MetricSummary absent{.name = name, .missing = summary.expected_values};
      if (misses(cell, summary, name)) visit(cell, row_of(cell, absent));
    }
  }
  return {notes.begin(), notes.end()};
}

std::vector<std::string> write_summary(StoreReader& store, const Selection& selection, Format format,
                                       const ByteSink& sink) {
  const std::vector<CellJobs> cells = selection.cells(Role::result);
  LabelColumns swept;
  for (const CellJobs& cell : cells) swept.add(cell.labels);
  std::vector<TableWriter::Column> columns = swept.before(summary_columns(cells));
  columns.insert(columns.begin(), {"experiment"});
  TableWriter table{format, std::move(columns), sink};
  auto notes = visit_summary(store, selection, cells, [&](const CellJobs& cell, const Value::List& values) {
    Value::List row = swept.values(cell.labels, format);
    row.insert(row.begin(), selection.plan.experiments[cell.experiment].name);
    row.insert(row.end(), values.begin(), values.end());
    table.add(row);
  });
  table.finish();
  return notes;
}

}  // namespace troupe
