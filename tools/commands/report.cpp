#include "analysis/report/report.hpp"

#include <unistd.h>

#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"

namespace troupe {
namespace {

class Report : public Command {
 public:
  Usage usage() override {
    return {"report",
            "Write a campaign's report: one HTML file that works offline",
            {"troupe report runs/first", "troupe report runs/first --out ~/first.html"},
            {{"DIR", &folder_, "The run folder"},
             {"--out", &out_, "Write to this file, and not to DIR/report.html", "FILE"}}};
  }

  Exit run() override {
    check_output_file(out_);
    StoreReader store{RunFolder{folder_}};
    if (!out_ && access(folder_.c_str(), W_OK) != 0) {
      throw InputError(Place::in(folder_),
                       "cannot write in this folder; put the report elsewhere with --out FILE");
    }
    write_report(store, Standings{store}, out_.value_or(report_path(store.folder())));
    if (!out_) print_lines(report_path(store.folder()).native() + '\n');
    return Exit::done;
  }

 private:
  std::string folder_;
  std::optional<std::string> out_;
};

const Registered<Report> report_command;

}  // namespace
}  // namespace troupe
