#include "actors/launch/slurm.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <thread>

#include "actors/launch/child.hpp"
#include "actors/launch/provider.hpp"
#include "actors/launch/scripts.hpp"
#include "campaign/command/shell.hpp"
#include "campaign/coordination/messages.hpp"
#include "campaign/node/machine.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t megabyte = 1 << 20;

// From JOB STATE CODES in squeue(1). Any other state holds an allocation.
constexpr std::array waiting_states{"PENDING",     "CONFIGURING",   "REQUEUED",
                                    "REQUEUE_FED", "RESV_DEL_HOLD", "REQUEUE_HOLD"};
constexpr std::array final_states{"BOOT_FAIL", "CANCELLED",    "COMPLETED",    "DEADLINE",
                                  "FAILED",    "NODE_FAIL",    "PREEMPTED",    "REVOKED",
                                  "TIMEOUT",   "SPECIAL_EXIT", "OUT_OF_MEMORY"};
/// Reasons for waiting that time alone will cure.
constexpr std::array plain_reasons{"None", "Priority", "Resources"};

bool is_among(const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

bool is_job_id(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// A coordinator may itself be a job, whose variables must not pass for its pilots'. And the user's defaults
/// for squeue and scancel would hide pilots from them.
bool misleads_slurm(std::string_view variable) {
  const std::string_view name = variable.substr(0, variable.find('='));
  if (is_among(std::array{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS"}, name))
    return false;
  return name.starts_with("SLURM_") || name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") ||
         name == "SBATCH_ARRAY_INX" || name == "SBATCH_WAIT";
}

std::string run_slurm(std::vector<std::string> arguments, std::chrono::seconds patience = 60s) {
  return run_tool({.arguments = std::move(arguments), .hides_variable = misleads_slurm}, patience);
}

std::optional<std::uint64_t> positive_variable(const char* name) {
  const char* text = std::getenv(name);
  const auto number = text ? parse_number(text) : std::nullopt;
  if (!number || *number < 1 || *number > 1e12) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

class SlurmProvider : public Provider {
 public:
  SlurmProvider(NodeSource source, const RunFolder& folder)
      : source_(std::move(source)),
        files_(folder),
        job_name_(
            "troupe-" +
            Digest::of_parts({folder.root().native(), source_.name, source_.target}).hex().substr(0, 12)) {}

  Pilot submit() override {
    const std::string job_id = R"("$SLURM_JOB_ID")";
    files_.write_script(job_name_, source_, job_id, shell_word(source_.name + "-") + job_id);
    const std::string answer = run_slurm(sbatch_command());
    // A site's own filters may print first.
    std::string_view id = trim(answer);
    id.remove_prefix(id.rfind('\n') + 1);
    id = id.substr(0, id.find(';'));
    if (!is_job_id(id)) throw Error("sbatch gave no job id, but said: " + answer);
    return {fmt::format("{}-{}", source_.name, id), std::string{id}};
  }

  /// By name, which also finds a job whose id was lost in a crash.
  std::vector<PilotSighting> survey(const std::vector<Pilot>& /*asked*/) override {
    return parse_squeue(run_slurm({"squeue", "--noheader", "--all", "--states=all", user_,
                                   "--name=" + job_name_, "--format=%i|%T|%r"}),
                        source_.name);
  }

  void cancel(const std::vector<Pilot>& pilots) override {
    // Only this run's own: the ids may have come with a copy of the run folder, even from another cluster.
    std::vector<std::string> command{"scancel", "--quiet"};
    for (const Pilot& held : wait_for_none(0s)) {
      if (std::ranges::count(pilots, held.id, &Pilot::id) > 0) command.push_back(held.id);
    }
    if (command.size() > 2) run_slurm(std::move(command));
  }

  std::string last_words(const Pilot& pilot) override { return files_.last_words(pilot.id); }

  std::vector<Pilot> close(const std::vector<Pilot>& /*pilots*/, bool may_resume) override {
    run_slurm({"scancel", "--quiet", user_, "--name=" + job_name_, "--state=PENDING"});
    // Nodes that have heard of the end complete their jobs themselves.
    std::vector<Pilot> running = wait_for_none(may_resume ? 0s : 1s);
    if (may_resume && !running.empty()) {
      spdlog::info("{} of {} will wait {} minutes for `troupe resume`; `scancel --name={}` frees them now",
                   running.size() == 1 ? "1 pilot" : fmt::format("{} pilots", running.size()), source_.name,
                   launched_node_patience.count(), job_name_);
    }
    if (may_resume || running.empty()) return running;
    cancel(running);
    wait_for_none(4s);
    return {};
  }

 private:
  std::vector<std::string> sbatch_command() const {
    // Of two values for an option sbatch takes the last. The script opens its own log, since Slurm reads
    // a path as a pattern, in which not every name can be written.
    std::vector<std::string> command{"sbatch", "--nodes=1", "--ntasks=1", "--output=/dev/null"};
    if (!source_.target.empty()) command.push_back("--partition=" + source_.target);
    if (!source_.account.empty()) command.push_back("--account=" + source_.account);
    if (source_.cores) command.push_back(fmt::format("--cpus-per-task={}", *source_.cores));
    if (source_.memory_bytes)
      command.push_back(fmt::format("--mem={}M", (*source_.memory_bytes + megabyte - 1) / megabyte));
    if (source_.wall_time) {
      const auto minutes = std::chrono::ceil<std::chrono::minutes>(*source_.wall_time);
      command.push_back(fmt::format("--time={}", minutes.count()));
    }
    command.insert(command.end(), source_.options.begin(), source_.options.end());
    command.insert(command.end(), {"--no-requeue", "--parsable", "--job-name=" + job_name_,
                                   "--chdir=" + files_.root().native(), files_.script(job_name_)});
    return command;
  }

  /// Returns the pilots that Slurm still holds.
  std::vector<Pilot> wait_for_none(std::chrono::milliseconds patience) {
    for (std::chrono::milliseconds pause = 100ms;; patience -= pause, pause *= 2) {
      std::vector<Pilot> held;
      for (PilotSighting& sighting : survey({})) {
        if (sighting.state != PilotSighting::State::ended) held.push_back(std::move(sighting.pilot));
      }
      if (held.empty() || patience <= 0s) return held;
      std::this_thread::sleep_for(pause);
    }
  }

  NodeSource source_;
  PilotFiles files_;
  std::string job_name_;
  std::string user_ = fmt::format("--user={}", getuid());
};

}  // namespace

Allocation Allocation::of_this_process() {
  Allocation allocation;
  // Without a count for each task, several tasks may share the node's, each bound to its own part.
  const auto on_node = positive_variable("SLURM_CPUS_ON_NODE");
  if (!on_node) return allocation;  // Also in the shell of `salloc`, which stays on the login node.
  const std::uint64_t cores =
      positive_variable("SLURM_CPUS_PER_TASK").value_or(std::min<std::uint64_t>(*on_node, usable_cores()));
  allocation.cores = static_cast<std::uint32_t>(std::min<std::uint64_t>(cores, max_slots));
  if (const auto per_core = positive_variable("SLURM_MEM_PER_CPU"))
    allocation.memory_bytes = *per_core * *allocation.cores * megabyte;
  if (const auto per_node = positive_variable("SLURM_MEM_PER_NODE"))
    allocation.memory_bytes = *per_node * megabyte;
  return allocation;
}

std::optional<Duration> Allocation::time_left() {
  const auto job = positive_variable("SLURM_JOB_ID");
  if (!job || !positive_variable("SLURM_CPUS_ON_NODE")) return std::nullopt;
  try {
    return parse_slurm_time(
        trim(run_slurm({"squeue", "--noheader", fmt::format("--jobs={}", *job), "--format=%L"}, 20s)));
  } catch (const Error& error) {
    spdlog::warn("the job's wall time is unknown: {}", error.what());
    return std::nullopt;
  }
}

std::optional<Duration> parse_slurm_time(std::string_view text) {
  const std::size_t dash = text.find('-');
  std::string clock{text.substr(dash + 1)};
  if (dash == std::string_view::npos)
    return parse_duration(std::ranges::count(clock, ':') == 1 ? "0:" + clock : clock);
  while (std::ranges::count(clock, ':') < 2) clock += ":00";
  const auto days = parse_duration(std::string{text.substr(0, dash)} + "d");
  const auto rest = parse_duration(clock);
  return days && rest ? std::optional{*days + *rest} : std::nullopt;
}

std::vector<PilotSighting> parse_squeue(std::string_view listing, std::string_view source) {
  std::vector<PilotSighting> sightings;
  std::istringstream lines{std::string{listing}};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields{line};
    std::string id;
    std::string state;
    std::string reason;
    std::getline(std::getline(std::getline(fields, id, '|'), state, '|'), reason);
    if (!is_job_id(id)) continue;
    PilotSighting sighting{{fmt::format("{}-{}", source, id), id}, PilotSighting::State::running};
    const bool is_plain = is_among(plain_reasons, reason);
    if (is_among(waiting_states, state)) {
      sighting.state = PilotSighting::State::queued;
      if (!is_plain) sighting.words = reason;
    } else if (is_among(final_states, state)) {
      sighting.state = PilotSighting::State::ended;
      sighting.words = is_plain ? state : fmt::format("{}, {}", state, reason);
    }
    sightings.push_back(std::move(sighting));
  }
  return sightings;
}

std::unique_ptr<Provider> make_slurm_provider(const NodeSource& source, const RunFolder& folder) {
  return std::make_unique<SlurmProvider>(source, folder);
}

}  // namespace troupe
