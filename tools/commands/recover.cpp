#include "sim/trace/recover.hpp"

#include "sim/base/files.hpp"
#include "sim/trace/read.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/output_file.hpp"

namespace troupe {
namespace {

class Recover : public Command {
 public:
  Usage usage() override {
    return {"recover",
            "Rebuild a workflow from records of real runs, as WfFormat 1.5",
            {"troupe recover .snakemake/log/*.log --out pipeline.json",
             "troupe recover trace-*.txt --out rnaseq.json",
             "TZ=UTC sacct -P -S 2025-05-06 "
             "--format=JobID,JobName,State,Eligible,Start,End,Elapsed,AllocCPUS > jobs.txt",
             "troupe recover jobs.txt --out jobs.json"},
            {{"TRACE", &traces_,
              "Snakemake logs, Nextflow traces, output of sacct -P, or CSV files with task,start,end and "
              "optionally type,reads,writes,run"},
             {"--out", &out_, "The file to write; standard output by default", "FILE"},
             {"--decimal", &decimal_mark_, "A CSV file's decimal mark, '.' or ',', for numbers such as 1.250",
              "MARK"}}};
  }

  Exit run() override {
    const std::filesystem::path namesake = out_.value_or(traces_.front());
    const Recovery recovery = recover_workflow(read_history(), namesake.stem().native());
    const auto produce = [&](const ByteSink& sink) {
      write_wfformat(recovery.workflow, recovery.notes, sink);
    };
    check_output_file(out_);
    out_ ? write_file(*out_, produce) : produce(print);
    say(recovery.notes.description);
    for (const std::string& warning : recovery.workflow.warnings) say("warning: " + warning);
    return Exit::done;
  }

 private:
  History read_history() const {
    if (decimal_mark_ && decimal_mark_ != "." && decimal_mark_ != ",")
      throw InputError("--decimal takes '.' or ','");
    const auto mark = decimal_mark_ ? std::optional{decimal_mark_->front()} : std::nullopt;
    HistoryBuilder history;
    for (const std::string& trace : traces_) {
      std::error_code absent;
      if (out_ && std::filesystem::equivalent(trace, *out_, absent)) {
        throw InputError(Place::in(trace), "--out would overwrite this trace");
      }
      read_trace(read_file(trace), trace, history, mark);
    }
    return history.finish();
  }

  std::vector<std::string> traces_;
  std::optional<std::string> out_;
  std::optional<std::string> decimal_mark_;
};

const Registered<Recover> recover_command;

}  // namespace
}  // namespace troupe
