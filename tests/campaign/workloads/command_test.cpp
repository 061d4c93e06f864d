#include <catch2/catch.hpp>

#include <algorithm>

#include "campaign/workloads/command/capture.hpp"
#include "campaign/workloads/command/program.hpp"
#include "campaign/workloads/command/seeds.hpp"

namespace troupe {
namespace {

/// What a process that prints `text` yields, when the pipe hands it over `piece` bytes at a time.
std::vector<Record> captured(std::string_view text, std::size_t piece, std::size_t log_limit = 1000) {
  Capture capture{{10, 20}, log_limit};
  for (std::size_t at = 0; at < text.size(); at += piece) capture.on_output(text.substr(at, piece));
  capture.finish();
  std::vector<Record> records;
  capture.move_into(records, false);
  return records;
}

TEST_CASE("seeds are distinct, positive and fit in 31 bits") {
  const std::uint64_t campaign_seed = GENERATE(0ULL, 42ULL, 1ULL << 62);
  std::vector<std::uint64_t> seeds;
  for (std::uint64_t number = 0; number < 50'000; ++number) {
    seeds.push_back(process_seed(campaign_seed, number));
    seeds.push_back(process_seed(campaign_seed, max_processes - 1 - number));
  }
  CHECK(seeds[0] != process_seed(campaign_seed + 1, 0));
  std::ranges::sort(seeds);
  CHECK(std::ranges::adjacent_find(seeds) == seeds.end());
  CHECK(seeds.front() > 0);
  CHECK(seeds.back() < 2'147'483'647);
}

TEST_CASE("adaptive chunks have rising numbers however far out and however small they are") {
  for (int power = 28; power < 50; ++power) {
    std::uint64_t first = (std::uint64_t{1} << power) - 100 - 17 * power;
    for (int chunk = 0; chunk < 300; ++chunk) {
      const std::uint64_t wanted = first + 1 + chunk * 7 % 20;
      const std::uint64_t end = adaptive_chunk_end(first, wanted);
      REQUIRE((end >= wanted && end - wanted <= first >> 23));
      REQUIRE(adaptive_chunk_number(end) > adaptive_chunk_number(first));
      first = end;
    }
  }
  CHECK(adaptive_chunk_number(123'456) == 123'456);
  CHECK(adaptive_chunk_number(max_samples) < max_processes);
}

TEST_CASE("only known placeholders are filled, and only once") {
  const Placeholders values{{"a", "{b}"}, {"b", "2"}};
  CHECK(fill("{a} {b}{b}", values) == "{b} 22");
  CHECK(fill(R"({"x": {b}} {{b}} {c} {} { b } ${b} {b)", values) == R"({"x": 2} {2} {c} {} { b } ${b} {b)");
}

TEST_CASE("rows are told from other output wherever the pipe cuts it") {
  const std::string text =
      "start\n"
      "  {\"x\": 1}\r\n"
      "{not json}\n"
      "[1]\n"
      "\n"
      "{\"sample\": 12, \"nan\": NaN, \"y\": [-Infinity,-nan], \"t\": \"a \\\" inf\"}\n"
      "{\"sample\": 11}\n"
      "{\"sample\": 20}";
  const std::vector<Record> records = captured(text, GENERATE(1, 2, 7, 1000));
  REQUIRE(records.size() == 5);
  CHECK(records[0].text == "start\n{not json}\n[1]\n\n");
  CHECK(records[1].text == R"({"x": 1})");
  CHECK(records[2].text == R"({"sample": 20})");
  CHECK(records[2].range == Range{10, 20});
  CHECK(records[3].range == Range{11, 12});
  CHECK(records[4].text == R"({"sample": 12 , "nan": null , "y": [null ,null ], "t": "a \" inf"})");
}

TEST_CASE("rows are read as a terminal shows them, also over several lines") {
  const std::string text =
      "50%\r100%\r{\"a\": 1}\n"
      "{\"b\": 1}\r\x1b[K{\"b\": 2}\r\n"
      "{\n  code;\n}\n"
      "{\r\n  \"c\": {\r\n    \"d\": 3\r\n  }\r\n}\r\n";
  const std::vector<Record> records = captured(text, GENERATE(1, 2, 7, 1000));
  REQUIRE(records.size() == 4);
  CHECK(records[0].text == "50%\r100%\r{\"b\": 1}\r{\n  code;\n}\n");
  CHECK(records[1].text == R"({"a": 1})");
  CHECK(records[2].text == R"({"b": 2})");
  CHECK(records[3].text == "{\r\n  \"c\": {\r\n    \"d\": 3\r\n  }\r\n}");
}

TEST_CASE("a long log keeps its start and its end") {
  const std::size_t piece = GENERATE(1, 3, 100'000);
  CHECK(captured("abcdefgh", piece, 8)[0].text == "abcdefgh");
  CHECK(captured("abcd" + std::string(9000, '.') + "wxyz", piece, 8)[0].text ==
        "abcd\n[9,000 bytes left out]\nwxyz");
  CHECK(captured("abcdefgh", piece, 0).empty());
}

}  // namespace
}  // namespace troupe
