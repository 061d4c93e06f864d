#pragma once

#include <span>
#include <string_view>

namespace troupe {

/// The most that the loss of one chunk may cost.
inline constexpr double longest_chunk_s = 24 * 3600;

/// What a chunking policy knows when a slot asks for work. Work is in seconds at speed 1.
struct ChunkQuestion {
  double unassigned_work = 0;
  double running_work = 0;  ///< What is left of the chunks that are out.
  double total_work = 0;    ///< Of every job released in this run, done or not.
  double elapsed_s = 0;
  double slots = 1;
  double total_speed = 1;    ///< Summed over the slots.
  double total_delay_s = 0;  ///< How long after an order each slot starts, summed.
  double queued_speed = 0;   ///< Of the slots that wait in batch queues, summed.
  double queue_s = 0;        ///< Until those join.
  double slot_speed = 1;
  double overhead_s = 0;  ///< What a chunk costs whatever its size.
};

struct ChunkingPolicy {
  std::string_view name;
  /// The work to give the slot.
  double (*size)(const ChunkQuestion& question);
};

/// The first is the default.
std::span<const ChunkingPolicy> chunking_policies();

double dytss_chunk(const ChunkQuestion& question);
double static_chunk(const ChunkQuestion& question);
double fixed_chunk(const ChunkQuestion& question);
double guided_chunk(const ChunkQuestion& question);
double factoring_chunk(const ChunkQuestion& question);

}  // namespace troupe
