#include "actors/protocol/channel.hpp"

#include <catch2/catch.hpp>

#include <numeric>

#include "actors/rehearsal/timeline.hpp"

namespace troupe {
namespace {

/// One end, with the envelopes that it has sent and the numbers that it has been given.
struct Side {
  void receive(const Envelope& envelope) {
    if (!channel.receive(envelope)) return;
    if (const auto* fetch = std::get_if<Fetch>(envelope.message.get())) delivered.push_back(fetch->offset);
  }
  void send(std::uint64_t number) { channel.send(Fetch{.offset = number}); }
  void pass_all_to(Side& other) {
    for (const Envelope& envelope : std::exchange(sent, {})) other.receive(envelope);
  }

  std::vector<Envelope> sent;
  std::vector<std::uint64_t> delivered;
  Channel channel{NodeId{1}, 1, 1, [this](const Envelope& envelope) { sent.push_back(envelope); }};
};

TEST_CASE("a channel asks once for a gap, and delivers nothing past it meanwhile") {
  Side sender;
  Side receiver;
  for (std::uint64_t number = 0; number < 4; ++number) sender.send(number);
  sender.sent.erase(sender.sent.begin() + 1);
  sender.pass_all_to(receiver);
  CHECK(receiver.delivered == std::vector<std::uint64_t>{0});
  REQUIRE(receiver.sent.size() == 1);

  receiver.pass_all_to(sender);
  CHECK(sender.sent.size() == 3);
  sender.pass_all_to(receiver);
  CHECK(receiver.delivered == std::vector<std::uint64_t>{0, 1, 2, 3});
}

TEST_CASE("a heartbeat shows that the last message was lost, and is itself never sent again") {
  Side sender;
  Side receiver;
  sender.send(7);
  sender.sent.clear();
  sender.channel.send(Heartbeat{});
  sender.pass_all_to(receiver);
  receiver.pass_all_to(sender);
  REQUIRE(sender.sent.size() == 1);
  sender.pass_all_to(receiver);
  CHECK(receiver.delivered == std::vector<std::uint64_t>{7});

  CHECK(sender.channel.bytes_in_flight() > 0);
  receiver.channel.send(Echo{});
  receiver.pass_all_to(sender);
  CHECK(sender.channel.bytes_in_flight() == 0);
}

TEST_CASE("a channel delivers each message once and in order, whatever the network does") {
  RandomStream random{GENERATE(range(0U, 20U)), 0};
  Side sender;
  Side receiver;
  const auto carry_one = [&](Side& from, Side& to) {
    if (from.sent.empty()) return;
    const auto chosen = from.sent.begin() + random.between(0, from.sent.size() > 1 ? 1 : 0);
    if (!random.chance(0.2)) to.receive(*chosen);
    if (!random.chance(0.2)) from.sent.erase(chosen);
  };
  std::vector<std::uint64_t> numbers(100);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const std::uint64_t number : numbers) {
    sender.send(number);
    carry_one(sender, receiver);
    carry_one(receiver, sender);
  }
  for (int beats = 0; beats < 3; ++beats) {
    sender.channel.send(Heartbeat{});
    sender.pass_all_to(receiver);
    receiver.pass_all_to(sender);
  }
  CHECK(receiver.delivered == numbers);
}

}  // namespace
}  // namespace troupe
