#include "actors/launch/allocation.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <sstream>

#include "actors/launch/slurm.hpp"
#include "actors/protocol/messages.hpp"
#include "sim/base/error.hpp"
#include "sim/base/machine.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

std::optional<std::uint64_t> positive_variable(const char* name) {
  const char* text = std::getenv(name);
  const auto number = text ? parse_number(text) : std::nullopt;
  if (!number || *number < 1 || *number > 1e12) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

/// Slurm's own steps, such as the interactive shell of `salloc`, have ids from 0xfffffff0.
bool is_task_of_srun() {
  const char* text = std::getenv("SLURM_STEP_ID");
  const auto step = text ? parse_number(text) : std::nullopt;
  return step && *step >= 0 && *step < 0xfffffff0;
}

}  // namespace

Allocation Allocation::of_this_process() {
  Allocation allocation;
  const auto on_node = positive_variable("SLURM_CPUS_ON_NODE");
  if (!on_node) return allocation;  // Also in the shell of `salloc`, which stays on the login node.
  // A job's script has all that the job got on its node, but a task of `srun` has only its own part. Without
  // a count for each task, several may share the node's, each bound to some of them.
  const std::uint64_t cores = is_task_of_srun()
                                  ? positive_variable("SLURM_CPUS_PER_TASK")
                                        .value_or(std::min<std::uint64_t>(*on_node, usable_cores()))
                                  : *on_node;
  allocation.cores = static_cast<std::uint32_t>(std::min<std::uint64_t>(cores, max_slots));
  if (const auto per_core = positive_variable("SLURM_MEM_PER_CPU"))
    allocation.memory_bytes = *per_core * *allocation.cores * slurm_megabyte;
  if (const auto per_node = positive_variable("SLURM_MEM_PER_NODE"))
    allocation.memory_bytes = *per_node * slurm_megabyte;
  return allocation;
}

std::optional<Duration> Allocation::time_left() {
  const auto job = positive_variable("SLURM_JOB_ID");
  if (!job || !positive_variable("SLURM_CPUS_ON_NODE")) return std::nullopt;
  // SLURM_JOB_END_TIME misses later changes of the limit, and Slurm sets it only since version 23.02.
  const auto end_time = positive_variable("SLURM_JOB_END_TIME");
  try {
    // The id of one task of an array is also the whole array's, so other tasks may be listed too.
    std::istringstream lines{
        run_on_cluster("", {"squeue", "--noheader", fmt::format("--jobs={}", *job), "--format=%A %L"}, 20s)};
    for (std::string id, left; lines >> id >> left;) {
      if (id == std::to_string(*job)) return parse_slurm_time(left);
    }
  } catch (const Error& error) {
    if (!end_time) spdlog::warn("the job's wall time is unknown: {}", error.what());
  }
  if (!end_time) return std::nullopt;
  const auto now =
      std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch());
  return std::clamp<std::chrono::seconds>(std::chrono::seconds{*end_time} - now, 0s, std::chrono::years{1});
}

}  // namespace troupe
