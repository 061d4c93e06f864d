#include "campaign/file/sweep.hpp"

#include <catch2/catch.hpp>

#include "campaign/file/campaign.hpp"
#include "campaign/workloads/kinds.hpp"
#include "sim/base/files.hpp"
#include "tests/support/files.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using Texts = std::vector<std::string>;

struct Expanded {
  Texts labels;
  Texts settings;
};

/// The cells of an experiment in TOML. `csv` is the content of "p.csv".
Expanded expanded(const std::string& experiment, std::string_view csv = "",
                  std::string_view kind = "simulate", std::uint64_t cells_left = max_cells) {
  const test::ScratchFolder folder;
  write_file(folder.path() / "p.csv", csv);
  CampaignInputs inputs{folder.path() / "c.toml"};
  const Value written = parse_toml(experiment, "c.toml");
  Value base = written;
  base.erase("sweep");
  Expanded cells;
  Sweep{written.find("sweep"), base, workload_kind(kind), inputs, cells_left}.for_each(
      [&](const Value& settings, const std::vector<Label>& labels) {
        cells.labels.push_back(labels_text(labels));
        cells.settings.push_back(to_json(settings, JsonStyle::canonical));
      });
  return cells;
}

TEST_CASE("an experiment without a sweep is one cell") {
  CHECK(expanded("a = 1").settings == Texts{R"({"a":1})"});
}

TEST_CASE("a sweep's keys combine in the order written, the last changing fastest") {
  CHECK(expanded("sweep.b = [1, 2]\nsweep.a = ['x', 'y']").labels ==
        Texts{"b = 1, a = x", "b = 1, a = y", "b = 2, a = x", "b = 2, a = y"});
}

TEST_CASE("a range gives the numbers that a user would type") {
  const auto [range, values] = GENERATE(table<std::string, Texts>({
      {"from = 1, to = 3", {"x = 1", "x = 2", "x = 3"}},
      {"from = 2, to = 1", {"x = 2", "x = 1"}},
      {"from = 0.1, to = 0.3, step = 0.1", {"x = 0.1", "x = 0.2", "x = 0.3"}},
      {"from = 1, to = 6, step = 2", {"x = 1", "x = 3", "x = 5"}},
      {"from = 0, to = 1, count = 3", {"x = 0", "x = 0.5", "x = 1"}},
      {"from = 1, to = 100, count = 3, log = true", {"x = 1", "x = 10", "x = 100"}},
  }));
  CHECK(expanded("sweep.x = { " + range + " }").labels == values);
}

TEST_CASE("lists inside a swept table combine, and a label stands for what does not vary") {
  CHECK(expanded("sweep.a = { name = 'fixed', type = 'small', vms = [4, 8] }").labels ==
        Texts{"a = fixed(type=small vms=4)", "a = fixed(type=small vms=8)"});
  CHECK(expanded("sweep.a = { name = 'fixed', label = 'few', type = 'small', vms = [4, 8] }").labels ==
        Texts{"a = few(vms=4)", "a = few(vms=8)"});
  CHECK(expanded("sweep.a = [[1, 2]]").settings == Texts{R"({"a":[1,2]})"});
}

TEST_CASE("a swept parameter adds to the experiment's own value") {
  CHECK(expanded("a = 'fixed'\nsweep.a.vms = [4, 8]").settings ==
        Texts{R"({"a":{"name":"fixed","vms":4}})", R"({"a":{"name":"fixed","vms":8}})"});
}

TEST_CASE("a value that is listed twice runs once") {
  CHECK(expanded("sweep.x = [1, 2, 1]").labels == Texts{"x = 1", "x = 2"});
}

TEST_CASE("a CSV file's columns change together, and an empty cell leaves a parameter out") {
  CHECK(expanded("a = 'react'\nsweep.from_csv = 'p.csv'", "w;a.spare\r\n0,5;2\r\n1;\r\n").settings ==
        Texts{R"({"a":{"name":"react","spare":2},"w":0.5})", R"({"a":{"name":"react"},"w":1})"});
}

TEST_CASE("a column named like a setting is refused only where a program could be meant") {
  const std::string sweep = "sweep.from_csv = 'p.csv'";
  CHECK(expanded(sweep, "x,Seed\n1,7\n").labels == Texts{"x = 1, Seed = 7"});
  CHECK_THROWS_WITH(expanded(sweep, "x,Seed\n1,7\n", "command"), Contains("named like a setting"));
  CHECK(expanded(sweep, "params.seed\n7\n", "command").settings == Texts{R"({"params":{"seed":7}})"});
}

TEST_CASE("a sweep that cannot be meant is refused with its line and cause") {
  const auto [experiment, cause] = GENERATE(table<std::string, std::string>({
      {"sweep.x = []", "this list is empty"},
      {"x = 1\nsweep.x = [2]", "is also swept"},
      {"sweep.sample = [1]", "Troupe's own"},
      {"sweep.x = { from = 0.1, to = 1 }", "steps of 1 do not get"},
      {"sweep.x = { from = 1, to = 2, step = -1 }", "never gets"},
      {"sweep.x = { from = 0, to = 1, count = 3, log = true }", "above 0"},
      {"sweep.x = [{ label = 'a', n = 1 }, { label = 'a', n = 2 }]", "two different cells"},
  }));
  CHECK_THROWS_WITH(expanded(experiment), Contains("c.toml:1") && Contains(cause));
  CHECK_THROWS_WITH(expanded("sweep.from_csv = 'p.csv'", "k,x\na,1\nb,2\nTotal,3\n"),
                    Contains("p.csv:4") && Contains("a total"));
}

TEST_CASE("a sweep is counted before it is expanded") {
  CHECK_THROWS_WITH(expanded("sweep.x = { from = 1, to = 1e12 }"), Contains("1,000,000,000,000 cells"));
  CHECK(expanded("sweep.x = [1, 2, 3]", "", "simulate", 3).labels.size() == 3);
  CHECK_THROWS_AS(expanded("sweep.x = [1, 2, 3]", "", "simulate", 2), InputError);
}

}  // namespace
}  // namespace troupe
