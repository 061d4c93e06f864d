// Dynamic Trapezoidal Self-Scheduling, after Montera (CIEMAT).

#include <algorithm>

#include "policies/dispatch/chunking.hpp"

namespace troupe {
namespace {

/// No chunk is so short that overhead takes more than this share of it.
constexpr double most_overhead = 0.3;
/// The last steps of the trapezoid are one chunk, once overhead would take this share of each.
constexpr double last_overhead = 0.05;
/// No cap makes a chunk so short that overhead takes more than this share.
constexpr double usual_overhead = 0.03;
/// A slot that slows down while it holds a big early chunk holds up the run.
constexpr double largest_share_of_run = 1.0 / 20;

}  // namespace

double dytss_chunk(const ChunkQuestion& question) {
  // The slots of queued pilots count from when they should join.
  const double left_s = std::min(question.unassigned_work / question.total_speed,
                                 (question.unassigned_work + question.queued_speed * question.queue_s) /
                                     (question.total_speed + question.queued_speed));
  // Slot j gets I·R_j / (4·n½), where n½ = Σ (1/2 + delay_j / T). Chunks follow speed, so all slots share one
  // duration T, and the fixed point that Montera iterates towards has a closed form.
  const double trapezoid_s = left_s / 2 - 2 * question.total_delay_s / question.slots;
  const double cap_s = std::min(
      std::max((question.elapsed_s + left_s) * largest_share_of_run, question.overhead_s / usual_overhead),
      longest_chunk_s);
  const double last_s = question.overhead_s / last_overhead;
  const double chunk_s = std::max(std::min(trapezoid_s, cap_s), last_s);
  // No slot should end after the others, nor just before them, which would cost it one more chunk.
  // The aim is a little late, as a remnant would cost another start-up.
  const double common_end_s = left_s + question.running_work / question.total_speed + question.overhead_s / 4;
  const double floor_s = question.overhead_s * (1 - most_overhead) / most_overhead;
  return std::max(common_end_s < 2 * last_s ? common_end_s : chunk_s, floor_s) * question.slot_speed;
}

}  // namespace troupe
