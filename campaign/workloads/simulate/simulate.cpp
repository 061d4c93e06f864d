#include <algorithm>
#include <unordered_map>
#include <utility>

#include "campaign/store/packed_rows.hpp"
#include "campaign/work/workload_kind.hpp"
#include "campaign/workloads/simulate/agent_job.hpp"
#include "campaign/workloads/simulate/episode_job.hpp"
#include "campaign/workloads/simulate/episode_runner.hpp"

namespace troupe {
namespace {

Value settings_of(const Cell& cell) { return parse_json(cell.settings, "the cell's settings"); }

/// The mean of one column over a finished job's good samples, added up in sample order.
double mean_of(const Job& job, std::uint64_t failed, std::string_view name, JobSink& sink) {
  if (failed == job.samples) return unlimited;
  const std::size_t column = std::ranges::find(*job.columns, name) - job.columns->begin();
  double sum = 0;
  sink.read(job, {0, job.samples}, [&](Range range, const Output& output) {
    const PackedRows rows{output, range, job.columns->size()};
    for (std::size_t row = 0; row < range.count(); ++row) sum += rows.at(row, column);
  });
  return sum / static_cast<double>(job.samples - failed);
}

/// Tests each cell on its samples. Under `select`, the cells that differ only in their policies first meet
/// in a contest on validation samples, and only its winner is tested.
class Simulate : public Workload {
 public:
  void add_cell(Fields& settings, Inputs& inputs) override {
    sources_.use(inputs);
    Entry entry;
    if (const std::optional<AgentRole> role = find_agent_role(settings)) {
      entry.agent = std::make_unique<AgentCell>(*role, settings, inputs, sources_);
      entry.columns = entry.agent->columns();
      resources_.cover(entry.agent->plan().cores, entry.agent->plan().memory_bytes);
    } else {
      entry.columns = episode_columns(Simulation{settings, sources_}.scenario);
    }
    entry.samples = read_samples(settings, "samples", std::nullopt);
    if (settings.has("select")) {
      const std::vector<std::string_view> selectable = metric_names(&EpisodeMetric::is_selectable);
      entry.select = selectable[settings.choice("select", selectable)];
      entry.validation_samples = read_samples(settings, "validation_samples", 1000);
      settings.omit({"select"});
    } else if (settings.has("validation_samples")) {
      settings.refuse("validation_samples", "'validation_samples' has no use without 'select'");
    }
    entries_.push_back(std::move(entry));
  }

  Totals totals(const std::vector<Cell>& cells) const override {
    Totals totals;
    for (const Entry& entry : entries_) {
      if (entry.select.empty()) totals.samples += entry.samples;
      totals.steps += entry.validation_samples;
    }
    for (const Contest& contest : find_contests(cells))
      totals.samples += entries_[contest.cells.front()].samples;
    totals.steps += totals.samples;
    return totals;
  }

  PeakResources peak_resources() const override { return resources_; }

  void start(const std::vector<Cell>& cells, JobSink& sink) override {
    cells_ = &cells;
    contests_ = find_contests(cells);
    for (std::size_t contest = 0; contest < contests_.size(); ++contest) {
      for (const std::uint32_t cell : contests_[contest].cells) entries_[cell].contest = contest;
    }
    for (std::uint32_t cell = 0; cell < cells.size(); ++cell) {
      release(cell, entries_[cell].select.empty() ? Phase::test : Phase::validate, sink);
    }
  }

  void on_finished(const Job& job, std::uint64_t failed, JobSink& sink) override {
    if (job.role != Role::helper) return;
    Entry& entry = entries_[job.cell];
    entry.score = {failed, mean_of(job, failed, entry.select, sink)};
    Contest& contest = contests_[entry.contest];
    if (++contest.scored < contest.cells.size()) return;
    const auto score_of = [&](std::uint32_t cell) { return entries_[cell].score; };
    release(std::ranges::min(contest.cells, {}, score_of), Phase::test, sink);
  }

 private:
  struct Entry {
    std::uint64_t samples = 0;
    EpisodeColumns columns;
    std::unique_ptr<AgentCell> agent;  ///< Null if both policies are built in.
    std::string_view select;
    std::uint64_t validation_samples = 0;
    std::size_t contest = 0;
    /// Its failed samples, which are worse than any figure, and the mean of the others.
    std::pair<std::uint64_t, double> score;
  };

  struct Contest {
    std::vector<std::uint32_t> cells;
    std::size_t scored = 0;
  };

  std::vector<Contest> find_contests(const std::vector<Cell>& cells) const {
    std::vector<Contest> contests;
    std::unordered_map<Digest, std::size_t> by_terms;
    for (std::uint32_t cell = 0; cell < cells.size(); ++cell) {
      const Entry& entry = entries_[cell];
      if (entry.select.empty()) continue;
      Value terms = settings_of(cells[cell]);
      terms.erase("autoscaler");
      terms.erase("scheduler");
      terms.set("select", Value::List{entry.select, entry.validation_samples, entry.samples});
      const auto [found, is_new] = by_terms.try_emplace(Digest::of(to_json(terms)), contests.size());
      if (is_new) contests.emplace_back();
      contests[found->second].cells.push_back(cell);
    }
    return contests;
  }

  void release(std::uint32_t position, Phase phase, JobSink& sink) const {
    const Cell& cell = (*cells_)[position];
    const Entry& entry = entries_[position];
    const bool is_test = phase == Phase::test;
    Job job = make_episode_job(cell, settings_of(cell), phase,
                               is_test ? entry.samples : entry.validation_samples, entry.columns, sources_);
    if (entry.agent) entry.agent->add_to(job);
    job.cell = position;
    job.order = is_test;
    sink.release(std::move(job));
  }

  CampaignSources sources_;
  PeakResources resources_;
  std::vector<Entry> entries_;  ///< By cell.
  const std::vector<Cell>* cells_ = nullptr;
  std::vector<Contest> contests_;
};

}  // namespace

extern constexpr WorkloadKind simulate_kind{.name = "simulate",
                                            .make_workload = make_workload<Simulate>,
                                            .runner = episode_runner_name,
                                            .make_runner = make_episode_runner,
                                            .plays_episodes = true};

}  // namespace troupe
