#include "sim/settings/json_writer.hpp"

#include <catch2/catch.hpp>

namespace troupe {
namespace {

TEST_CASE("canonical JSON keeps the spelling that the ids of cells hash") {
  const Value settings = Value::Table{{"z", "\t\r\x1b/é"}, {"a", Value::List{2.0, 1e-5, 1e16, 0.1 + 0.2}}};
  CHECK(to_json(settings, JsonStyle::canonical) ==
        R"({"a":[2,1e-05,1e+16,0.30000000000000004],"z":"\u0009\u000d\u001b/é"})");
}

TEST_CASE("pretty JSON keeps short lists and tables of scalars on one line") {
  CHECK(to_json(parse_json(R"({"a":[[1,2],{"b":null}],"c":[]})", "t"), JsonStyle::pretty) == R"({
  "a": [
    [1, 2],
    {"b": null}
  ],
  "c": []
})");
}

TEST_CASE("a JSON writer goes on after its text is taken away") {
  std::string text;
  auto object = JsonWriter::object(text, {"", " ", " "});
  object.add("a\"", 1);
  auto list = JsonWriter::list(object.member("b"), {"\n", "\n"});
  list.add(true);
  CHECK(text == "{\"a\\\"\": 1, \"b\": [\ntrue");
  text.clear();
  list.item() += "1.50";
  list.close("\n");
  object.close();
  CHECK(text == ",\n1.50\n]}");
}

}  // namespace
}  // namespace troupe
