#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/report/parts.hpp"

namespace troupe {
namespace {

constexpr std::size_t most_chunks = 4000;
/// The nodes after these are added up as one.
constexpr std::size_t most_nodes = 200;
constexpr std::size_t time_bins = 120;

/// In the order of the page's legend.
enum class Fate { first_try, winning_copy, wasted, failed, lost };

Fate fate_of(const AttemptRecord& attempt) {
  if (attempt.outcome == AttemptRecord::Outcome::failed) return Fate::failed;
  if (attempt.outcome == AttemptRecord::Outcome::lost) return Fate::lost;
  if (attempt.samples_kept == 0) return Fate::wasted;
  return attempt.copy ? Fate::winning_copy : Fate::first_try;
}

struct NodeWork {
  void add(const AttemptRecord& attempt, double bin_s) {
    const double start_s = to_seconds(attempt.start);
    const double end_s = to_seconds(attempt.end);
    ++chunks;
    copies += attempt.copy ? 1 : 0;
    failed += fate_of(attempt) == Fate::failed ? 1 : 0;
    lost += fate_of(attempt) == Fate::lost ? 1 : 0;
    busy_s += end_s - start_s;
    if (attempt.samples_kept == 0) wasted_s += end_s - start_s;
    for (auto bin = static_cast<std::size_t>(start_s / bin_s); bin < time_bins; ++bin) {
      const double from_s = static_cast<double>(bin) * bin_s;
      if (from_s >= end_s) break;
      running[bin] += (std::min(end_s, from_s + bin_s) - std::max(start_s, from_s)) / bin_s;
    }
  }

  Value value() const {
    Value::List means;
    for (const double mean : running) means.push_back(chart_number(mean));
    return Value::Table{{"name", name},
                        {"chunks", chunks},
                        {"copies", copies},
                        {"failed", failed},
                        {"lost", lost},
                        {"busy_s", chart_number(busy_s)},
                        {"wasted_s", chart_number(wasted_s)},
                        {"running", std::move(means)}};
  }

  std::string name;
  std::uint64_t chunks = 0;
  std::uint64_t copies = 0;
  std::uint64_t failed = 0;
  std::uint64_t lost = 0;
  double busy_s = 0;
  double wasted_s = 0;
  std::array<double, time_bins> running{};  ///< The mean number of chunks under way.
};

struct Chunk {
  std::size_t node = 0;
  Duration start{};
  Duration end{};
  std::uint64_t samples = 0;
  Fate fate = Fate::first_try;
};

}  // namespace

Value execution_part(StoreReader& store, const Status& status) {
  const double bin_s = std::max(to_seconds(status.elapsed), 1e-3) / time_bins;
  std::vector<NodeWork> nodes;
  std::unordered_map<std::string, std::size_t> positions;
  std::vector<Chunk> chunks;
  std::uint64_t seen = 0;
  std::uint64_t stride = 1;
  store.read_history([&](const AttemptRecord& attempt) {
    const std::size_t node =
        positions.try_emplace(attempt.node, std::min(positions.size(), most_nodes)).first->second;
    if (node == nodes.size()) nodes.push_back({node < most_nodes ? attempt.node : "other nodes"});
    nodes[node].add(attempt, bin_s);
    if (seen++ % stride != 0) return;
    if (chunks.size() == most_chunks) {
      for (std::size_t i = 0; i < most_chunks / 2; ++i) chunks[i] = chunks[2 * i];
      chunks.resize(most_chunks / 2);
      stride *= 2;
    }
    chunks.push_back({node, attempt.start, attempt.end, attempt.range.count(), fate_of(attempt)});
  });

  Value::List node_values;
  for (const NodeWork& node : nodes) node_values.push_back(node.value());
  Value::List chunk_values;
  for (const Chunk& chunk : chunks) {
    chunk_values.emplace_back(Value::List{chunk.node, to_seconds(chunk.start), to_seconds(chunk.end),
                                          chunk.samples, static_cast<int>(chunk.fate)});
  }
  Value part{Value::Table{{"bin_s", bin_s}, {"stride", stride}}};
  part.set("nodes", std::move(node_values));
  part.set("chunks", std::move(chunk_values));
  return part;
}

}  // namespace troupe
