#include "analysis/frames/frame.hpp"

#include <catch2/catch.hpp>

#include <bit>
#include <cmath>

namespace troupe {
namespace {

using Type = FrameColumn::Type;

FrameColumn column_of(const std::vector<std::string>& json) {
  FrameColumn column{"x"};
  for (std::size_t row = 0; row < json.size(); ++row) column.put_json(row, json[row]);
  column.finish(json.size());
  return column;
}

TEST_CASE("a column has one type only where that changes no value") {
  CHECK(column_of({"1", "null", "-2"}).type == Type::integer);
  CHECK(column_of({"9007199254740992", "0.5"}).type == Type::real);
  CHECK(column_of({"9007199254740993", "0.5"}).type == Type::other);
  CHECK(column_of({"18446744073709551615", "1"}).type == Type::unsigned_integer);
  CHECK(column_of({"18446744073709551615", "-1"}).type == Type::other);
  CHECK(column_of({"true", "1"}).type == Type::other);

  const FrameColumn reals = column_of({"-3", "null", "0.1"});
  CHECK(std::bit_cast<double>(reals.words[0]) == -3);
  CHECK(std::isnan(std::bit_cast<double>(reals.words[1])));
  CHECK(std::bit_cast<double>(reals.words[2]) == 0.1);
}

TEST_CASE("a frame's labels come first, each with its parameters, and skipped rows are missing") {
  Frame frame;
  frame.column("cost").put(0, 1);
  frame.label("policy").put(0, "a", 3);
  frame.label("size").put(1, 5);
  frame.label("policy.vms").put(2, 4);
  frame.rows = 3;
  const std::vector<FrameColumn> columns = std::move(frame).finish();
  std::string names;
  for (const FrameColumn& column : columns) names += column.name + ' ';
  CHECK(names == "policy policy.vms size cost ");
  CHECK(columns[2].types == std::vector{Type::missing, Type::integer, Type::missing});
}

}  // namespace
}  // namespace troupe
