#pragma once

#include <vector>

#include "campaign/store/records.hpp"

namespace troupe {

/// Stands in for an experiment that another build has finished, and that this one does not reproduce. It
/// lists the stored jobs as they are and runs nothing, so that the campaign's other experiments can go on.
class FrozenWorkload : public Workload {
 public:
  FrozenWorkload(const std::vector<StoredJob>& all_jobs, std::uint32_t experiment);

  /// Whether the store holds every sample, or its failure.
  bool is_whole(const Progress& progress) const;
  bool is_finished() const;

  void add_cell(Fields& /*settings*/, Inputs& /*inputs*/) override {}
  Totals totals(const std::vector<Cell>& cells) const override;
  void start(const std::vector<Cell>& cells, JobSink& sink) override;

 private:
  std::vector<StoredJob> jobs_;
};

}  // namespace troupe
