#include "actors/run/known_answer.hpp"

#include "actors/worker/chunk_runner.hpp"
#include "campaign/build.hpp"
#include "campaign/file/campaign.hpp"

namespace troupe {
namespace {

constexpr const char* known_campaign = R"(
  [[experiment]]
  name = "known answer"
  kind = "simulate"
  workflow = "montage:50"
  cloud = "tiered"
  autoscaler = { name = "react", type = "medium" }
  samples = 8
)";

class OneJob : public JobSink {
 public:
  void release(Job released) override { job = std::move(released); }
  void read(const Job& /*job*/, Range /*range*/,
            const std::function<void(Range, const Output&)>& /*visit*/) override {}
  FileRef state(const Job& /*job*/) override { return {}; }
  FileRef keep(std::string /*name*/, std::string /*bytes*/) override { return {}; }

  Job job;
};

}  // namespace

Build this_build() {
  CampaignInputs inputs{"."};
  const Campaign campaign = read_campaign(known_campaign, "known answer", inputs);
  OneJob sink;
  campaign.workloads.front()->start(campaign.plan->experiments.front().cells, sink);

  NodeFiles files{"/nonexistent", std::nullopt};  // These episodes read no file.
  const std::atomic<bool> throttled = false;
  Hasher answer;
  const auto add_rows = [&](const Result& result) {
    if (result.failed) throw Error("the known sample failed: " + result.failed->cause);
    answer.add(result.output->packed);
  };
  Control control{sink.job.samples};
  ChunkRunner{{files, throttled, add_rows}}.run({.recipe = sink.job.recipe, .range = {0, sink.job.samples}},
                                                control);
  return {std::string{build_version()}, std::string{build_fingerprint()}, answer.digest()};
}

}  // namespace troupe
