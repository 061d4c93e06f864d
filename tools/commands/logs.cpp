#include <fmt/core.h>

#include "campaign/results/failed_samples.hpp"
#include "campaign/results/selection.hpp"
#include "sim/base/text.hpp"
#include "tools/cli/job_choice.hpp"

namespace troupe {
namespace {

class LogsCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"logs",
                "Show what users' programs printed besides their rows, and why samples failed",
                {"troupe logs runs/first --failed", "troupe logs runs/first --where albedo=0.5 --sample 7",
                 "troupe logs runs/first --stream stdout --raw > all.txt"},
                {{"DIR", &folder_, "The run folder"},
                 {"--sample", &sample_, "Only the process that computed this sample", "N"},
                 {"--stream", &stream_, "Only this stream", "STREAM", {"stdout", "stderr"}},
                 {"--failed", &only_failed_, "Only the samples that failed"},
                 {"--raw", &raw_, "Leave out the headings"}}};
    for (Option& option : choice_.options()) usage.options.push_back(std::move(option));
    return usage;
  }

  Exit run() override {
    StoreReader store{RunFolder{folder_}};
    const Selection selection{store, choice_.experiment};
    FailedSamples failed{store, selection.plan};
    for (const StoredJob* job : choice_.matches(selection)) {
      std::string name;
      for (const auto& [key, value] : selection.labels_of(*job))
        name += fmt::format("{}={} ", key, printable(value));
      if (job->role == Role::helper && sample_) continue;
      if (!only_failed_ && job->recipe->runner == "command") show_logs(store, *job, name);
      if (!stream_.empty()) continue;
      for (const Failure& failure : failed.of(*job)) {
        show(*job, name, failure.range,
             failure.node.empty() ? "failed" : "failed on " + printable(failure.node), failure.cause);
      }
    }
    return Exit::done;
  }

 private:
  void show_logs(StoreReader& store, const StoredJob& job, const std::string& name) const {
    const auto visit = [&](Range, const Output& output) {
      for (const Record& record : output.records) {
        // A `reduce` command's rows show here too.
        if (record.kind == Record::Kind::row && job.role == Role::result) continue;
        const std::string_view stream = record.kind == Record::Kind::standard_error ? "stderr" : "stdout";
        if (stream_.empty() || stream_ == stream) show(job, name, record.range, stream, record.text);
      }
    };
    // A chunk's log goes by its first sample, which may lie anywhere before the one asked for.
    const bool is_direct = sample_ && job.recipe->shape == Shape::divisible;
    const auto sample = static_cast<std::uint64_t>(sample_.value_or(0));
    store.read(job.id, is_direct ? Range{sample, std::min(sample + 1, job.samples)} : Range{0, job.samples},
               visit);
  }

  void show(const StoredJob& job, const std::string& name, Range range, std::string_view what,
            const std::string& text) const {
    const auto sample = static_cast<std::uint64_t>(sample_.value_or(range.first));
    if (text.empty() || sample < range.first || sample >= range.end) return;
    print_lines(fmt::format(
        "{}{}{}", raw_ ? "" : fmt::format("==> {}{}: {} <==\n", name, samples_text(job, range), what), text,
        text.ends_with('\n') ? "" : "\n"));
  }

  std::string folder_;
  JobChoice choice_;
  std::optional<std::int64_t> sample_;
  std::string stream_;
  bool only_failed_ = false;
  bool raw_ = false;
};

const Registered<LogsCommand> logs_command;

}  // namespace
}  // namespace troupe
