#include <catch2/catch.hpp>

#include <array>

#include "actors/wire/frames.hpp"
#include "actors/wire/ticket.hpp"
#include "tests/support/files.hpp"

namespace troupe {
namespace {

Envelope result_envelope() {
  Output output{.records = {{{3, 4}, Record::Kind::row, "{}"}}};
  output.add_row(std::array{-0.0, 2.0});
  Result result{
      .number = 9, .job = {1, 2}, .range = {3, 4}, .output = std::make_shared<const Output>(output)};
  return {
      .node = NodeId{~std::uint64_t{0}}, .session = 2, .message = std::make_shared<const Message>(result)};
}

TEST_CASE("an envelope is plain msgpack") {
  const Envelope envelope{.node = NodeId{300},
                          .session = 1,
                          .run = 2,
                          .sequence = 3,
                          .acknowledged = 4,
                          .pass = 5,
                          .message = std::make_shared<const Message>(Hello{.name = "a"})};
  // From the msgpack specification: fixarray 7, uint16 300, five fixints, then [0, [...]].
  CHECK(encode_envelope(envelope).starts_with(
      std::string_view{"\x97\xcd\x01\x2c\x01\x02\x03\x04\x05\x92\x00", 11}));
}

TEST_CASE("rows cross the wire bit for bit") {
  const Envelope sent = result_envelope();
  const auto received = decode_envelope(encode_envelope(sent));
  REQUIRE(received);
  CHECK(received->node == sent.node);
  const Output& output = *std::get<Result>(*received->message).output;
  CHECK(output.packed == std::string{"\0\0\0\0\0\0\0\x80\0\0\0\0\0\0\0\x40", 16});
  CHECK(output.records.at(0).text == "{}");
}

TEST_CASE("cut, padded and boastful messages are refused") {
  const std::string whole = encode_envelope(result_envelope());
  for (std::size_t size = 0; size < whole.size(); ++size) CHECK_FALSE(decode_envelope(whole.substr(0, size)));
  CHECK_FALSE(decode_envelope(whole + '\0'));
  CHECK_FALSE(decode_envelope("\xdd\xff\xff\xff\xff"));
  CHECK_FALSE(decode_envelope(std::string(100'000, '\x91')));
}

TEST_CASE("addresses are read in their usual spellings") {
  CHECK(Address::parse("lab1:7000", "") == Address{"lab1", 7000});
  CHECK(Address::parse("7000", "") == Address{"", 7000});
  CHECK(Address::parse(":7000", "") == Address{"", 7000});
  CHECK(Address::parse("127.0.0.1", "") == Address{"127.0.0.1", 0});
  CHECK(Address::parse("[::1]:80", "").text() == "[::1]:80");
  for (const char* bad : {"a:70000", "a:b", "a;b:1", "::1", "a:-1"})
    CHECK_THROWS_AS(Address::parse(bad, ""), InputError);
}

TEST_CASE("a folder keeps its keys, and its ticket lacks the coordinator's secret") {
  const test::ScratchFolder scratch;
  const RunFolder folder{scratch.path()};
  Credentials first = Credentials::load_or_create(folder);
  first.ticket.addresses = {{"a", 1}, {"b", 1}};
  first.save(folder);

  const std::string text = read_file(folder.ticket());
  CHECK(text.find(first.coordinator_secret) == std::string::npos);
  CHECK(Ticket::parse(text, "").addresses == first.ticket.addresses);
  std::filesystem::remove(folder.ticket());
  CHECK(Credentials::load_or_create(folder).ticket.text() == text);
  Credentials::remove(folder);
  CHECK(Credentials::load_or_create(folder).ticket.node_key != first.ticket.node_key);
}

}  // namespace
}  // namespace troupe
