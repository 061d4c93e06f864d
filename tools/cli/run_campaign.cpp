#include "tools/cli/run_campaign.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "actors/campaign_run.hpp"
#include "actors/launch/launcher.hpp"
#include "actors/launch/slurm.hpp"
#include "actors/node_run.hpp"
#include "campaign/command/shell.hpp"
#include "campaign/file/opening.hpp"
#include "campaign/store/reader.hpp"
#include "sim/base/text.hpp"
#include "tools/cli/closing_words.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/detach.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/requests.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

std::uint32_t default_slots(const std::vector<NodeSource>& sources) {
  // Whoever submits jobs sits on a login node, which is not for computing.
  if (std::ranges::any_of(sources, &NodeSource::takes_pilots)) return 0;
  return Allocation::of_this_process().cores.value_or(this_machine().slots);
}

HostOptions host_options(const RunOptions& options, const std::vector<NodeSource>& sources) {
  if (options.slots > max_slots) throw InputError(fmt::format("--slots is at most {}", max_slots));
  HostOptions host{.slots = static_cast<std::uint32_t>(options.slots.value_or(default_slots(sources))),
                   .work_folder = choose_work_folder(options.work_dir)};
  host.listen = options.listen ? Address::parse(*options.listen, "--listen") : address_for(sources);
  if (options.advertise) host.advertise = Address::parse(*options.advertise, "--advertise");
  if (host.advertise && (!host.listen || host.advertise->host.empty()))
    throw InputError("--advertise needs a host, and --listen");
  if (host.slots == 0 && !host.listen)
    throw InputError("with --slots 0, nothing would run: add [[nodes]], or --listen so that nodes can join");
  return host;
}

/// For a run that no other node can join.
void refuse_what_cannot_run_here(const Campaign& campaign, std::uint32_t slots) {
  if (campaign.dispatch.min_nodes > 1)
    throw InputError("'min_nodes' waits for nodes that cannot join without --listen");
  const std::uint64_t memory_bytes = this_machine().memory_bytes;
  for (std::size_t position = 0; position < campaign.workloads.size(); ++position) {
    const std::string name = printable(campaign.plan->experiments[position].name);
    const Appetite needed = campaign.workloads[position]->appetite();
    if (needed.cores > slots) {
      throw InputError(
          fmt::format("experiment '{}' needs {} a process, but this run has {}; lower 'cores', raise "
                      "--slots, or add a larger node",
                      name, counted(needed.cores, "core"), counted(slots, "slot")));
    }
    if (needed.memory_bytes > memory_bytes) {
      throw InputError(
          fmt::format("experiment '{}' needs {} MiB a process, but this machine has {} MiB; lower 'memory', "
                      "or add a larger node",
                      name, count_text(needed.memory_bytes >> 20), count_text(memory_bytes >> 20)));
    }
  }
}

CoordinatorSetup coordinator_setup(const Campaign& campaign, const CampaignInputs& inputs, OpenRun& open,
                                   const RunOptions& options) {
  return {.plan = open.plan,
          .workloads = open.workloads,
          .progress = std::move(open.progress),
          .options = {.dispatch = campaign.dispatch,
                      .elapsed_before = open.elapsed,
                      .deadline_used = open.deadline_used},
          .first_batch = {.kept = inputs.kept(), .notes = {{"options", to_json(options.to_remember())}}},
          .folder = open.folder,
          .store = &*open.store};
}

void announce(const Status& first, const CampaignRun& run, const RunFolder& folder,
              const RunOptions& options) {
  spdlog::info("{} campaign '{}' in {}", first.steps_done > 0 ? "resuming" : "running", first.name,
               folder.root().native());
  const auto& ticket = run.ticket();
  if (ticket && !options.listen) spdlog::info("listening at {}", ticket->addresses.front().text());
  if (ticket && options.listen) {
    spdlog::info("listening at {}; to add a machine, copy {} to it and run `troupe join ticket` there",
                 ticket->addresses.front().text(), folder.ticket().native());
  }
  const std::string word = shell_word(folder.root().native());
  if (options.detach)
    say(fmt::format("It goes on in the background: see `troupe status {0}` and `troupe stop {0}`.", word));
}

/// Returns the answer.
Value obey(const Value& request, CampaignRun& run, Launcher& launcher) {
  const std::string& action = request.at("do").text();
  if (action == "stop") run.stop();
  if (action == "remove") launcher.remove(request.at("node").text());
  if (action != "add") return {};
  const std::vector<std::string> names = launcher.add(request.at("nodes"), request.at("base").text());
  return Value::List(names.begin(), names.end());
}

/// Returns the run's last status.
Status follow(CampaignRun& run, Launcher& launcher, const OpenRun& open, const RunOptions& options,
              std::optional<Detachment>& detachment) {
  ProgressDisplay progress;
  bool announced = false;
  while (true) {
    const std::optional<Status> status = run.next_status(100ms);
    if (status && !std::exchange(announced, true)) {
      announce(*status, run, open.folder, options);
      if (detachment && status->error.empty()) detachment->complete();
    }
    if (status && status->state != CampaignState::running) return *status;
    if (status) launcher.on_status(*status);
    if (status) progress.show(*status);
    launcher.record();
    open.lock.renew();
    for (const Value& request : open.folder.take_requests())
      answer_request(open.folder, request, [&] { return obey(request, run, launcher); });
  }
}

Exit conduct(const Campaign& campaign, const CampaignInputs& inputs, const RunFolder& folder,
             const RunOptions& options, std::vector<NodeSource> sources) {
  if (options.nodes) sources = read_nodes_file(*options.nodes);
  const HostOptions host = host_options(options, sources);
  // An earlier run, on larger nodes, may have finished the work that would not fit.
  if (!host.listen && !StoreReader::holds_campaign(folder)) refuse_what_cannot_run_here(campaign, host.slots);
  std::vector<RosterEntry> earlier = read_roster(folder);
  std::optional<Detachment> detachment;
  if (options.detach) detachment.emplace();

  OpenRun open{folder, campaign, inputs, {options.redo, options.retry_failed}};
  log_also_to(folder.log());
  for (const std::string& damage : open.damage)
    spdlog::warn("the store is damaged: {}; that work is redone", damage);
  const Status last = [&] {
    CampaignRun run{coordinator_setup(campaign, inputs, open, options), host};
    Launcher launcher{run, folder, std::move(sources), std::move(earlier), options.listen.has_value()};
    Status status = follow(run, launcher, open, options, detachment);
    launcher.close(status.state == CampaignState::stopped);
    return status;
  }();
  if (last.state != CampaignState::stopped && last.error.empty()) {
    open.store->forget_superseded();
    Credentials::remove(folder);  // People share run folders, and only a run that will go on needs its keys.
  }
  open.store.reset();
  return say_closing_words(last, open.elapsed, folder);
}

}  // namespace

Exit run_campaign(std::string text, const std::filesystem::path& file, const RunFolder& folder,
                  const RunOptions& options) {
  set_log_level(options.log_level.value_or("info"));
  CampaignInputs inputs{file};
  const Campaign campaign = read_campaign(std::move(text), file, inputs);
  return conduct(campaign, inputs, folder, options, read_node_sources(campaign.nodes, file.parent_path()));
}

Exit resume_campaign(const RunFolder& folder, RunOptions options) {
  Plan plan;
  {
    StoreReader store{folder};
    plan = store.plan();
    options.recall(store.note("options"));
  }
  set_log_level(options.log_level.value_or("info"));
  CampaignInputs inputs{folder, plan.inputs};
  std::vector<NodeSource> sources;
  for (RosterEntry& entry : read_roster(folder)) {
    if (!entry.state.removed) sources.push_back(std::move(entry.source));
  }
  return conduct(read_campaign(std::move(plan.text), plan.file, inputs), inputs, folder, options,
                 std::move(sources));
}

}  // namespace troupe
