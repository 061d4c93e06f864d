#include "campaign/file/campaign_text.hpp"

#include <catch2/catch.hpp>

namespace troupe {
namespace {

TEST_CASE("a campaign's text reads back with its values, types and order") {
  const Value campaign = parse_toml(R"(
    name = "é \" \\ \u007f \n"
    nodes = []
    [[experiment]]
    sweep = { z = [2.0, 1e300, -7], "a.b" = { "" = true }, m = ["007", []] }
    [[experiment]]
    [dispatch]
    x = 0.1)",
                                    "typed");
  const Value again = parse_toml(campaign_text(campaign), "written");
  CHECK(to_json(again) == to_json(campaign));
  CHECK(again.at("experiment").list()[0].at("sweep").at("z").list()[0].is<double>());
  CHECK_THROWS_WITH(campaign_text(Value::Table{{"seed", Value{}}}), Catch::StartsWith("'seed' has no value"));
}

}  // namespace
}  // namespace troupe
