#include "sim/trace/runtimes.hpp"

#include <cmath>

namespace troupe {
namespace {

/// Welford's running means and sums of products.
struct PairMoments {
  void add(double x, double y) {
    const double dx = x - mean_x;
    const double dy = y - mean_y;
    count += 1;
    mean_x += dx / count;
    mean_y += dy / count;
    xx += dx * (x - mean_x);
    xy += dx * (y - mean_y);
    yy += dy * (y - mean_y);
  }

  double count = 0;
  double mean_x = 0;
  double mean_y = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;
};

/// To four decimals, and never 0, which would mean that it is unknown.
double rounded_cv(double cv) { return std::clamp(std::round(cv * 1e4), 1.0, 1e6) / 1e4; }

RuntimeEstimate measured(std::span<const Measurement> measurements) {
  PairMoments moments;
  for (const Measurement& each : measurements) moments.add(0, each.runtime_s);
  const bool has_spread = moments.count > 1 && moments.mean_y > 0;
  return {moments.mean_y,
          has_spread ? rounded_cv(std::sqrt(moments.yy / (moments.count - 1)) / moments.mean_y) : 0,
          measurements.size()};
}

struct TypeMoments {
  PairMoments all;
  PairMoments sized;
  PairMoments spreads;

  RuntimeFit fit() const {
    RuntimeFit line{.measurements = static_cast<std::size_t>(all.count),
                    .mean_s = all.mean_y,
                    .intercept_s = all.mean_y,
                    .mean_cv = spreads.count > 0 ? rounded_cv(spreads.mean_y) : 0};
    // Sizes that differ by under 1% give a slope that is all noise.
    if (sized.count >= 2 && sized.xy > 0 && sized.xx / sized.count > 1e-4 * sized.mean_x * sized.mean_x) {
      line.s_per_byte = sized.xy / sized.xx;
      line.intercept_s = sized.mean_y - line.s_per_byte * sized.mean_x;
      line.r_squared = line.s_per_byte * sized.xy / sized.yy;
    }
    return line;
  }
};

/// As its record gives it, or else from the sizes that other records give its inputs.
std::optional<double> input_bytes_of(const History& history, TaskId task) {
  std::optional<double> total = history.tasks[task].input_bytes;
  if (total) return total;
  for (const FileId file : history.reads[task]) {
    if (const auto size = history.file_sizes_bytes[file]) total = total.value_or(0) + *size;
  }
  return total;
}

}  // namespace

Runtimes estimate_runtimes(const History& history) {
  Runtimes runtimes;
  runtimes.of_task.resize(history.size());
  std::vector<TypeMoments> types(history.type_names.size());
  for (TaskId task = 0; task < history.size(); ++task) {
    if (history.measurements[task].empty()) continue;
    const RuntimeEstimate& estimate = runtimes.of_task[task].emplace(measured(history.measurements[task]));
    if (!history.tasks[task].type) continue;
    TypeMoments& type = types[*history.tasks[task].type];
    if (estimate.cv > 0) type.spreads.add(0, estimate.cv);
    const auto usual_bytes = input_bytes_of(history, task);
    for (const Measurement& each : history.measurements[task]) {
      type.all.add(0, each.runtime_s);
      if (usual_bytes) type.sized.add(each.input_bytes.value_or(*usual_bytes), each.runtime_s);
    }
  }
  for (const TypeMoments& type : types) runtimes.of_type.push_back(type.fit());

  for (TaskId task = 0; task < history.size(); ++task) {
    if (runtimes.of_task[task] || !history.tasks[task].type) continue;
    const RuntimeFit& fit = runtimes.of_type[*history.tasks[task].type];
    if (fit.measurements == 0) continue;
    const auto bytes = input_bytes_of(history, task);
    runtimes.of_task[task] = {bytes ? std::max(fit.intercept_s + fit.s_per_byte * *bytes, 0.0) : fit.mean_s,
                              fit.mean_cv};
  }
  return runtimes;
}

}  // namespace troupe
