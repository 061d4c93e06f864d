#include <catch2/catch.hpp>

#include <array>

#include "sim/base/text.hpp"
#include "sim/settings/fields.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using namespace std::chrono_literals;

Fields fields_of(std::string_view toml) { return {parse_toml(toml, "c.toml"), "the table"}; }

TEST_CASE("the resolved form leaves out defaults and ignores order, case and spelling") {
  const auto resolve = [](std::string_view toml) {
    Fields fields = fields_of(toml);
    fields.integer("samples", 1);
    fields.number("weight", 0.5);
    fields.duration("boot", 0s);
    fields.choice("mode", std::array<std::string_view, 2>{"slow", "fast"}, 0);
    return to_json(fields.finish(), JsonStyle::canonical);
  };
  const std::string expected = R"({"boot":90,"mode":"fast","samples":1000})";
  CHECK(resolve("samples = 1000\nboot = 90\nmode = 'fast'") == expected);
  CHECK(resolve("\xEF\xBB\xBFMode = 'FAST'\r\nweight = 0.5\r\nboot = '1m 30s'\r\nsamples = 1e3") == expected);
}

TEST_CASE("a bad setting is refused with its place and cause") {
  Fields fields = fields_of("a = 1\nsampels = 3\nweight = 7\nname = 4");
  CHECK_THROWS_WITH(fields.number("weight", 0.5, {0, 1}), "c.toml:3:10: 'weight' must be at most 1, not 7");
  CHECK_THROWS_WITH(fields.text("name"), "c.toml:4:8: 'name' must be text in quotes, not 4");
  CHECK_THROWS_WITH(fields.require("samples"), Contains("c.toml:2:11") && Contains("'sampels'"));
  fields.integer("a", 0);
  CHECK_THROWS_WITH(fields.finish(), Contains("unknown key 'sampels'; did you mean 'samples'?"));
}

TEST_CASE("JSON keeps text and numbers exactly") {
  const Value value{
      Value::Table{{"text", "a\"\\\n\x01é"}, {"list", Value::List{0.1, 1 << 30, true, Value{}}}}};
  CHECK(to_json(value) == R"({"text":"a\"\\\n\u0001é","list":[0.1,1073741824,true,null]})");
  CHECK(to_json("bad \xff byte") == "\"bad \uFFFD byte\"");
  CHECK(parse_json(to_json(value, JsonStyle::pretty), "x") == value);
  for (const char* fault : {"1 2", "1, ]", "nul", "1e", "'a'", R"({"b" 1})", R"("\q", 0)"}) {
    CHECK_THROWS_WITH(parse_json(std::string{"{\"a\": [\n0, "} + fault + "\n]}", "x"), Contains("x:2:"));
  }
  CHECK_THROWS_AS(parse_json(std::string(200, '[') + std::string(200, ']'), "x"), InputError);
}

TEST_CASE("times and sizes are read as people type them") {
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration(" 2 Days ") == 48h);
  CHECK(parse_duration("4:00:30") == 4h + 30s);
  CHECK(parse_duration("0.25") == 250ms);
  CHECK_FALSE(parse_duration("4:30"));
  CHECK_FALSE(parse_duration("-1"));
  CHECK_FALSE(parse_duration("1h30"));
  CHECK(parse_size("100 MB") == 100'000'000);
  CHECK(parse_size("2G") == std::uint64_t{2} << 30);
}

}  // namespace
}  // namespace troupe
