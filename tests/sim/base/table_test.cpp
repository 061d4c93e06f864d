#include "sim/base/table.hpp"

#include <catch2/catch.hpp>

#include <array>

#include "sim/base/dates.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using Rows = std::vector<std::vector<std::string>>;

Rows all_rows(std::string_view text, std::span<const std::string_view> likely = {}) {
  Table table{text, "t.csv", likely};
  Rows rows{table.header()};
  while (table.next_row()) {
    rows.emplace_back();
    for (std::size_t i = 0; i < table.header().size(); ++i) rows.back().emplace_back(table.cell(i));
  }
  return rows;
}

std::vector<double> last_column(std::string_view text, std::optional<char> decimal_mark = {}) {
  Table table{text, "t.csv", {}, {decimal_mark}};
  std::vector<double> numbers;
  while (table.next_row()) numbers.push_back(table.number(table.header().size() - 1));
  return numbers;
}

TEST_CASE("a table reads the same however it was saved") {
  const std::string text =
      GENERATE("name,rate,note\na,1,x y\nb,2,\n", "\xEF\xBB\xBFname,rate,note\r\na,1,x y\r\nb,2,\r\n",
               "name,rate,note\ra,1,x y\rb,2", "name;rate;note\n\n;;\na;1;x y\nb;2;\n\n",
               "name\trate\tnote\na\t1\tx y\nb\t2\t\n", "name|rate|note|\na|1|x y|\nb|2||\n",
               "sep=;\nname;rate;note\na;1;x y\nb;2;\n", "Rates;;\n;;\nname;rate;note\na;1;x y\nb;2;\n",
               "Rates, by name\nExported today\n\nname,rate,note\na,1,x y\nb,2,z\n",
               "```csv\nname,rate,note\na,1,x y\nb,2,\n```\n",
               "# rates, \"all\n#\nname,rate,note\na,1,x y\n# c,3,z\nb,2,\n",
               "\"name\", \"rate\" ,note\n a , 1,\"x y\"\nname,rate,note\nb,2,\"\"\n");
  CAPTURE(text);
  const std::string note = text.ends_with("z\n") ? "z" : "";
  CHECK(all_rows(text) == Rows{{"name", "rate", "note"}, {"a", "1", "x y"}, {"b", "2", note}});
}

TEST_CASE("a table's separator is not confused with what its cells hold") {
  CHECK(all_rows("a;b\n1,5;2,5\n3,5;4,5\n") == Rows{{"a", "b"}, {"1,5", "2,5"}, {"3,5", "4,5"}});
  CHECK(all_rows("a,b\nx;y;z,1\np;q;r,2\n") == Rows{{"a", "b"}, {"x;y;z", "1"}, {"p;q;r", "2"}});
  CHECK(all_rows("arg\nx\ny;z\nw\n") == Rows{{"arg"}, {"x"}, {"y;z"}, {"w"}});
  CHECK(all_rows("a,b\n\"x\ny\",\"say \"\"hi\"\"\"\n5\" disk,1") ==
        Rows{{"a", "b"}, {"x\ny", "say \"hi\""}, {"5\" disk", "1"}});
  constexpr std::array<std::string_view, 2> likely{"task", "start_s"};
  CHECK(all_rows("Made by,me\nTask,Start s\na,1\n", likely) == Rows{{"Task", "Start s"}, {"a", "1"}});
}

TEST_CASE("a broken table is refused with its line") {
  CHECK_THROWS_WITH(all_rows(" \n\n"), "t.csv: the file is empty");
  CHECK_THROWS_WITH(all_rows("a,b\n1,2\n\n1,2,3\n4,5\n"), Contains("t.csv:4: this row has 3 cells"));
  CHECK_THROWS_WITH(all_rows("a,b\nx,y,z\np,q,r\n"), Contains("t.csv:2: this row has 3 cells"));
  CHECK_THROWS_WITH(all_rows("a,b\r\n1,2\r\n\"1,2\r\n\"3\",4\r\n"), Contains("t.csv:3: a double quote"));
  CHECK_THROWS_WITH(all_rows("a,b\n1,\"2"), Contains("t.csv:2: a double quote"));
  CHECK_THROWS_WITH(Table("a,b\n", "t.csv").column("c"), Contains("no column 'c'; the header has: a, b"));
  CHECK_THROWS_WITH(Table("a,A\n", "t.csv").column("a"), Contains("two columns"));
  CHECK_THROWS_WITH(last_column("a,b\n1,x\n"), "t.csv:2: column 'b' is 'x': expected a number");
}

TEST_CASE("a table's numbers are never misread") {
  using Numbers = std::vector<double>;
  CHECK(last_column("a;b\nx;1,5\nx;1,234\nx;1.234,5\nx;12 345") == Numbers{1.5, 1.234, 1234.5, 12345});
  CHECK(last_column("a,b\nx,1.5\nx,\"1,234.5\"\nx,1.234\nx,-2e3") == Numbers{1.5, 1234.5, 1.234, -2000});
  CHECK(last_column("a\tb\nx\t1,5\nx\t0,500") == Numbers{1.5, 0.5});
  CHECK(last_column("a;b\nx;1.5\nx;0.500") == Numbers{1.5, 0.5});
  CHECK_THROWS_WITH(last_column("a;b\nx;1,5\nx;1.234\n"), Contains("may be 1234 or 1.234"));
  CHECK_THROWS_WITH(last_column("a,b\nx,1.5\nx,\"1,234\"\n"), Contains("may be 1234 or 1.234"));
  CHECK_THROWS_WITH(last_column("a\tb\nx\t1.234\nx\t1,5\n"), Contains("may be thousands"));
  CHECK(last_column("a;b\nx;1.234\nx;1,234", '.') == Numbers{1.234, 1234});
  CHECK(last_column("a;b\nx;1.234\nx;1,234", ',') == Numbers{1234, 1.234});
  CHECK(last_column("a\n0,5\n1,25", ',') == Numbers{0.5, 1.25});
  CHECK_THROWS_WITH(last_column("a;b\nx;1,2,3\n"), Contains("expected a number"));
}

TEST_CASE("cells that are written come back") {
  const std::string cell = GENERATE("plain", "a,b", "\"q\"", "two\nlines", "=1+1", "'tis", "# 1");
  std::string text = "x,y\n";
  append_csv_cell(text, cell);
  const std::string read = all_rows(text + ",1").at(1).at(0);
  CHECK_FALSE(read.starts_with('='));
  CHECK(without_formula_guard(read) == cell);
}

constexpr std::chrono::seconds may_26{1'748'269'230};  // date -u -d '2025-05-26 14:20:30' +%s

TEST_CASE("dates are read in their usual spellings") {
  const std::string text =
      GENERATE("2025-05-26T14:20:30", "2025-05-26T14:20:30.000Z", "2025-05-26 16:20:30+02:00",
               "2025-05-26T09:20:30-0500", "20250526T142030Z", "Mon May 26 14:20:30 2025",
               "26.05.2025 14:20:30", "26-May-2025 14:20:30", "May 26, 2025 2:20:30 PM",
               "2025/05/26 14:20:30,0", "Mon, 26 May 2025 14:20:30 GMT");
  CAPTURE(text);
  CHECK(parse_timestamp(text) == may_26);
}

TEST_CASE("a date that is impossible or unclear is not guessed") {
  for (const char* text : {"2025-02-30", "2025-05-26 25:00:00", "2025-05-26 14:20 CEST", "03/04/2025",
                           "25-05-06", "12:30:00", ""}) {
    CAPTURE(text);
    CHECK_FALSE(parse_timestamp(text));
  }
  CHECK(parse_timestamp("2025-05-26 14:20:30.25") == may_26 + Duration{250'000});
  CHECK(timestamp_text(may_26) == "2025-05-26T14:20:30Z");

  CHECK(parse_timestamp("26/05/2025 14:20:30", DateOrder::day_first) == may_26);
  CHECK(parse_timestamp("5/26/25 2:20:30 PM", DateOrder::month_first) == may_26);
  CHECK(parse_timestamp("25-05-26 14:20:30", DateOrder::year_first) == may_26);
  CHECK_FALSE(parse_timestamp("26/05/2025 14:20:30", DateOrder::year_first));
}

}  // namespace
}  // namespace troupe
