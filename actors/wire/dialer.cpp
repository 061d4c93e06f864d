#include "actors/wire/dialer.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "actors/wire/sockets.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto poll_time = 500ms;
constexpr auto handshake_patience = 4s;
/// Heartbeats are echoed, so a line this quiet is dead, though TCP may not know for many minutes.
constexpr auto quiet_patience = 10s;
/// A coordinator with other keys hangs up without a word. So does a tunnel to none, hence several tries.
constexpr std::size_t hang_ups_of_a_wrong_ticket = 8;

class Dialer {
 public:
  Dialer(SocketThread& line, std::function<Ticket()> read_ticket, std::function<void(SiteEvent)> deliver)
      : line_(line), read_ticket_(std::move(read_ticket)), deliver_(std::move(deliver)) {}

  void run() {
    for (std::size_t failures = 0; open_;) {
      const Ticket ticket = read_ticket_();
      const Address& address = ticket.addresses[address_index_ % ticket.addresses.size()];
      const Outcome outcome = call_host(ticket, address);
      if (outcome == Outcome::was_connected) {
        if (open_ && !over_) spdlog::warn("the connection to the coordinator is lost; dialling again");
        failures = 0;
        pause(20ms);
        continue;
      }
      if (outcome == Outcome::hung_up && !ever_connected_ && ++hang_ups_ >= hang_ups_of_a_wrong_ticket) {
        refuse(fmt::format("whatever listens at {} does not take this ticket; is it from another campaign?",
                           address.text()));
      }
      if (++failures == 5 * ticket.addresses.size() && !ever_connected_) {
        spdlog::warn("no coordinator answers at {} yet; still trying", address.text());
      }
      if (++address_index_ % ticket.addresses.size() == 0)
        pause(std::min<std::chrono::milliseconds>(20ms * failures, 500ms));
    }
  }

 private:
  enum class Outcome { no_answer, hung_up, was_connected };

  /// ZeroMQ would try only the first address of a name, and only in one family.
  Outcome call_host(const Ticket& ticket, const Address& named) {
    Outcome best = Outcome::no_answer;
    for (const Address& address : named.resolve()) {
      best = std::max(best, call(ticket, address));
      if (best == Outcome::was_connected || over_ || !open_) break;
    }
    return best;
  }

  Outcome call(const Ticket& ticket, const Address& address) {
    zmq::socket_t dealer = make_socket(context_, zmq::socket_type::dealer);
    dealer.set(zmq::sockopt::curve_serverkey, ticket.coordinator_key);
    dealer.set(zmq::sockopt::curve_publickey, public_key_of(ticket.node_key));
    dealer.set(zmq::sockopt::curve_secretkey, ticket.node_key);
    dealer.set(zmq::sockopt::ipv6, address.is_ipv6());
    SocketWatch watch{context_, dealer,
                      ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                          ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED};
    if (zmq_connect(dealer.handle(), ("tcp://" + address.text()).c_str()) != 0) return Outcome::no_answer;

    std::vector<zmq::pollitem_t> sources{{dealer.handle(), 0, ZMQ_POLLIN, 0},
                                         {watch.handle(), 0, ZMQ_POLLIN, 0},
                                         {nullptr, line_.descriptor(), ZMQ_POLLIN, 0}};
    bool connected = false;
    std::chrono::nanoseconds patience = handshake_patience;
    for (auto polled_at = Clock::now(); open_ && patience > 0s;) {
      wait_for_any(sources, poll_time);
      // If this process was itself frozen, what came meanwhile has yet to be read.
      const auto last_poll = std::exchange(polled_at, Clock::now());
      patience -= std::min<std::chrono::nanoseconds>(polled_at - last_poll, poll_time);
      std::optional<SocketWatch::Event> event = sources[1].revents != 0 ? watch.next() : std::nullopt;
      // After the event, so that a coordinator's last words are not lost with its connection.
      while (receive(dealer)) patience = quiet_patience;
      open_ = line_.take(outgoing_);
      for (const Envelope& envelope : outgoing_) {
        if (connected) send_frames(dealer, {greeting_, encode_envelope(envelope)});
      }
      if (!event) continue;
      if (event->kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        refuse("the coordinator does not accept this ticket's key");
      if (event->kind != ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        return connected                               ? Outcome::was_connected
               : event->kind == ZMQ_EVENT_DISCONNECTED ? Outcome::hung_up
                                                       : Outcome::no_answer;
      }
      connected = ever_connected_ = true;
      patience = quiet_patience;
      deliver_(Connected{});
    }
    if (connected && !open_) dealer.set(zmq::sockopt::linger, 500);
    return connected ? Outcome::was_connected : Outcome::no_answer;
  }

  bool receive(zmq::socket_t& dealer) {
    const std::vector<zmq::message_t> frames = receive_frames(dealer);
    if (frames.empty()) return false;
    if (const auto mismatch = find_version_mismatch(frames[0].to_string_view())) {
      refuse(*mismatch);
    } else if (frames.size() == 3) {
      refuse(printable(frames[2].to_string_view().substr(0, 1000)));
    } else if (auto envelope = decode_envelope(frames.back().to_string_view())) {
      over_ = over_ || std::holds_alternative<End>(*envelope->message);
      deliver_(std::move(*envelope));
    } else {
      refuse("the coordinator sent a malformed message");
    }
    return true;
  }

  void refuse(const std::string& cause) {
    over_ = true;
    deliver_(SiteEnd{SiteEnd::Kind::refused, cause});
  }

  void pause(std::chrono::milliseconds time) {
    std::vector<zmq::pollitem_t> sources{{nullptr, line_.descriptor(), ZMQ_POLLIN, 0}};
    for (const auto end = Clock::now() + time; open_ && (over_ || Clock::now() < end);) {
      wait_for_any(sources, 20ms);
      open_ = line_.take(outgoing_);
    }
  }

  const std::string greeting_ = greeting();
  SocketThread& line_;
  std::function<Ticket()> read_ticket_;
  std::function<void(SiteEvent)> deliver_;
  zmq::context_t context_;
  std::vector<Envelope> outgoing_;
  std::size_t address_index_ = 0;
  std::size_t hang_ups_ = 0;
  bool open_ = true;
  bool ever_connected_ = false;
  bool over_ = false;  ///< The site has been told to end, so there is no use in dialling again.
};

}  // namespace

void keep_dialling(SocketThread& line, std::function<Ticket()> read_ticket,
                   std::function<void(SiteEvent)> deliver) {
  line.start([&line, read_ticket = std::move(read_ticket), deliver = std::move(deliver)] {
    Dialer{line, read_ticket, deliver}.run();
  });
}

}  // namespace troupe
