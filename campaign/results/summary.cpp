#include "campaign/results/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "campaign/results/packed_rows.hpp"
#include "campaign/results/program_row.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t exact_quantile_rows = 1 << 18;

class Summariser {
 public:
  Summariser(StoreReader& store, const CellJobs& cell, const QuantileCapacity& capacity)
      : store_(store), cell_(cell), capacity_(capacity) {}

  std::vector<MetricSummary> summarise() {
    for (const StoredJob* job : cell_.jobs) {
      has_packed_rows(*job) ? read_packed(*job) : read_printed(*job);
      for (Tally& tally : tallies_) {
        if (tally.repetition.count() > 0) tally.summary.repetitions.add(tally.repetition.mean());
        tally.repetition = {};
      }
    }
    std::vector<MetricSummary> metrics;
    metrics.reserve(tallies_.size());
    for (Tally& tally : tallies_) {
      if (tally.summary.rows.count() > 0 && !tally.only_repeats) metrics.push_back(std::move(tally.summary));
    }
    return metrics;
  }

 private:
  struct Tally {
    MetricSummary summary;
    Moments repetition;
    bool only_repeats = false;  ///< Whether a program has so far only printed back a column of Troupe's.
  };

  /// `expected` is tried first, as rows mostly have the same keys in the same order.
  std::optional<std::size_t> position_of(std::string_view name, std::size_t expected) {
    if (expected < tallies_.size() && tallies_[expected].summary.name == name) return expected;
    if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
    if (tallies_.size() == max_metrics) return std::nullopt;
    Tally tally{.summary = {.name = std::string{name}}};
    if (const std::size_t capacity = capacity_(name, tallies_.size()))
      tally.summary.quantiles.emplace(capacity);
    tally.only_repeats = !has_packed_rows(*cell_.jobs[0]);
    tallies_.push_back(std::move(tally));
    return positions_.emplace(name, tallies_.size() - 1).first->second;
  }

  void read_packed(const StoredJob& job) {
    std::vector<std::size_t> positions;
    tallies_.reserve(job.columns->size());
    for (const std::string& name : *job.columns)
      positions.push_back(position_of(name, positions.size()).value());
    store_.read(job, [&](Range range, const Output& output) {
      const PackedRows rows{output, range, positions.size()};
      // A column at a time keeps its sums in registers, and a block at a time keeps the rows in cache.
      constexpr std::uint64_t block = 128;
      for (std::uint64_t first = 0; first < range.count(); first += block) {
        const Range part{first, std::min(first + block, range.count())};
        for (std::size_t column = 0; column < positions.size(); ++column) {
          Tally& tally = tallies_[positions[column]];
          add_column(tally.summary.rows, rows, part, column);
          if (cell_.has_repetitions) add_column(tally.repetition, rows, part, column);
          if (tally.summary.quantiles) add_column(*tally.summary.quantiles, rows, part, column);
        }
      }
    });
  }

  template <class Statistic>
  static void add_column(Statistic& statistic, PackedRows rows, Range part, std::size_t column) {
    Statistic local = std::move(statistic);
    for (std::uint64_t row = part.first; row < part.end; ++row) {
      if (const double value = rows.at(row, column); std::isfinite(value)) local.add(value);
    }
    statistic = std::move(local);
  }

  void read_printed(const StoredJob& job) {
    if (!parser_) parser_.emplace();
    store_.read(job, [&](Range, const Output& output) {
      for (const Record& record : output.records) {
        if (record.kind != Record::Kind::row) continue;
        std::size_t expected = 0;
        parser_->numbers(record.text, [&](std::string_view name, double value) {
          const auto position = position_of(name, expected);
          if (!position) return;
          expected = *position + 1;
          Tally& tally = tallies_[*position];
          const auto weight = static_cast<double>(record.range.count());
          tally.summary.rows.add(value, weight);
          if (cell_.has_repetitions) tally.repetition.add(value, weight);
          if (tally.summary.quantiles) tally.summary.quantiles->add(value);
          tally.only_repeats = tally.only_repeats && value == own_value(job, record, name);
        });
      }
    });
  }

  std::optional<double> own_value(const StoredJob& job, const Record& record, std::string_view name) const {
    if (const Label* label = find_label(cell_.labels, name)) return parse_number(label->value);
    if (name == "sample") return static_cast<double>(record.range.first);
    if (name == "count" && is_chunk_row(job, record)) return static_cast<double>(record.range.count());
    return std::nullopt;
  }

  StoreReader& store_;
  const CellJobs& cell_;
  const QuantileCapacity& capacity_;
  std::vector<Tally> tallies_;
  std::map<std::string, std::size_t, std::less<>> positions_;
  std::optional<ProgramRowParser> parser_;
};

}  // namespace

std::vector<MetricSummary> summarise(StoreReader& store, const CellJobs& cell,
                                     const QuantileCapacity& capacity) {
  return Summariser{store, cell, capacity}.summarise();
}

bool is_bookkeeping(std::string_view metric) {
  return metric == "seed" || metric == "sample" || metric == "first" || metric == "chunk";
}

void write_summary(StoreReader& store, const Selection& selection, Format format, const ByteSink& sink) {
  const std::vector<CellJobs> cells = selection.cells(Role::result);
  const bool has_repetitions = std::ranges::any_of(cells, &CellJobs::has_repetitions);
  std::vector<TableWriter::Column> own{{"metric"}, {"n", true}};
  if (has_repetitions) own.push_back({"repetitions", true});
  for (const char* name :
       {"mean", "sd", "ci95_low", "ci95_high", "min", "p05", "p25", "median", "p75", "p95", "max"}) {
    own.push_back({name, true});
  }
  LabelColumns swept;
  for (const CellJobs& cell : cells) swept.add(cell.labels);
  std::vector<TableWriter::Column> columns = swept.before(own);
  columns.insert(columns.begin(), {"experiment"});
  TableWriter table{format, std::move(columns), sink};

  for (const CellJobs& cell : cells) {
    Value::List row = swept.values(cell.labels, format);
    row.insert(row.begin(), selection.plan.experiments[cell.experiment].name);
    const std::size_t label_count = row.size();
    for (MetricSummary& metric : summarise(store, cell, [](auto...) { return exact_quantile_rows; })) {
      row.resize(label_count);
      row.emplace_back(std::move(metric.name));
      row.emplace_back(metric.rows.count());
      if (has_repetitions) row.push_back(cell.has_repetitions ? Value{metric.repetitions.count()} : Value{});
      const double mean = metric.units().mean();
      const double reach = metric.units().half_width();
      for (const double number :
           {mean, metric.rows.deviation(), mean - reach, mean + reach, metric.rows.min()})
        row.emplace_back(number);
      for (const double quantile : metric.quantiles->at(box_shares)) row.emplace_back(quantile);
      row.emplace_back(metric.rows.max());
      table.add(row);
    }
  }
  table.finish();
}

}  // namespace troupe
