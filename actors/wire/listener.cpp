#include "actors/wire/listener.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <array>
#include <unordered_map>

#include "actors/wire/sockets.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;

/// ZeroMQ binds to an address or an interface, but not to a host's name.
Address bindable(const Address& address) {
  if (address.host.empty() || address.host == "*") return {"*", address.port};
  const std::vector<Address> resolved = address.resolve();
  return resolved.empty() ? address : resolved.front();
}

}  // namespace

class Listener::Loop {
 public:
  Loop(const Address& address, std::uint16_t last_port, const Credentials& credentials) {
    zmq_z85_decode(admitted_key_.data(), public_key_of(credentials.ticket.node_key).c_str());
    gate_.set(zmq::sockopt::linger, 0);
    gate_.bind("inproc://zeromq.zap.01");
    router_.set(zmq::sockopt::curve_server, true);
    router_.set(zmq::sockopt::curve_secretkey, credentials.coordinator_secret);
    router_.set(zmq::sockopt::zap_domain, "troupe");
    router_.set(zmq::sockopt::backlog, 4096);
    const Address local = bindable(address);
    // "*" then takes both families, or IPv4 alone where the kernel has no IPv6.
    router_.set(zmq::sockopt::ipv6, local.is_ipv6() || local.host == "*");
    router_.set(zmq::sockopt::tcp_keepalive, 1);
    router_.set(zmq::sockopt::linger, 500);

    const auto bind = [&](std::uint16_t wanted) {
      return zmq_bind(router_.handle(), ("tcp://" + Address{local.host, wanted}.text()).c_str()) == 0;
    };
    const bool reuses_port = address.port == 0 && last_port != 0 && bind(last_port);
    if (!reuses_port && !bind(address.port)) {
      throw InputError(fmt::format("cannot listen on {}: {}", address.text(), zmq_strerror(zmq_errno())));
    }
    const std::string endpoint = router_.get(zmq::sockopt::last_endpoint);
    port = static_cast<std::uint16_t>(std::stoi(endpoint.substr(endpoint.rfind(':') + 1)));
  }

  void run(SocketThread& line, const std::function<void(CoordinatorEvent)>& deliver) {
    std::vector<zmq::pollitem_t> sources{{router_.handle(), 0, ZMQ_POLLIN, 0},
                                         {gate_.handle(), 0, ZMQ_POLLIN, 0},
                                         {watch_.handle(), 0, ZMQ_POLLIN, 0},
                                         {nullptr, line.descriptor(), ZMQ_POLLIN, 0}};
    std::vector<Envelope> outgoing;
    for (bool open = true; open;) {
      wait_for_any(sources, -1ms);
      if (sources[1].revents != 0) answer_gate();
      constexpr int most_in_a_row = 256;
      for (int count = 0; count < most_in_a_row && receive(deliver);) ++count;
      if (sources[2].revents != 0) report_disconnections(deliver);
      open = line.take(outgoing);
      for (const Envelope& envelope : outgoing) {
        const auto peer = peers_.find(envelope.node);
        if (peer != peers_.end())
          send_frames(router_, {peer->second.route, greeting_, encode_envelope(envelope)});
      }
    }
  }

  std::uint16_t port = 0;

 private:
  struct Peer {
    std::string route;
    int descriptor = -1;
  };

  /// ZAP (ZeroMQ's RFC 27). Without it, CURVE would admit any key.
  void answer_gate() {
    enum Frame { request_id = 1, address = 3, client_key = 6 };
    const std::vector<zmq::message_t> request = receive_frames(gate_);
    if (request.empty()) return;
    const bool admitted =
        request.size() == client_key + 1 && request[client_key].size() == admitted_key_.size() &&
        std::memcmp(request[client_key].data(), admitted_key_.data(), admitted_key_.size()) == 0;
    if (!admitted)
      spdlog::warn("a node at {} is refused: it does not hold this campaign's ticket",
                   request[address].to_string_view());
    send_frames(gate_, {"1.0", request[request_id].to_string_view(), admitted ? "200" : "400", "", "", ""});
  }

  bool receive(const std::function<void(CoordinatorEvent)>& deliver) {
    std::vector<zmq::message_t> frames = receive_frames(router_);
    if (frames.size() < 2) return false;
    const std::string_view route = frames[0].to_string_view();
    std::optional<std::string> refusal = find_version_mismatch(frames[1].to_string_view());
    if (!refusal && frames.back().size() > max_message_bytes) {
      refusal = fmt::format("it sent a message over the limit of {} MiB", max_message_bytes >> 20);
    }
    auto envelope =
        refusal || frames.size() != 3 ? std::nullopt : decode_envelope(frames[2].to_string_view());
    if (!envelope) {
      const std::string cause = refusal.value_or("it sent a malformed message");
      if (std::exchange(last_refused_, route) != route) spdlog::warn("a node is refused: {}", cause);
      send_frames(router_, {route, greeting_, "", cause});
      return true;
    }
    if (const auto peer = peers_.find(envelope->node); peer == peers_.end() || peer->second.route != route) {
      report_disconnections(deliver);  // This connection may have the descriptor of one that just closed.
      peers_[envelope->node] = {std::string{route}, frames[2].get(ZMQ_SRCFD)};
    }
    deliver(std::move(*envelope));
    return true;
  }

  void report_disconnections(const std::function<void(CoordinatorEvent)>& deliver) {
    while (const auto event = watch_.next()) {
      std::erase_if(peers_, [&](const auto& peer) {
        const bool closed = peer.second.descriptor == static_cast<int>(event->value);
        if (closed) deliver(Disconnected{peer.first});
        return closed;
      });
    }
  }

  const std::string greeting_ = greeting();
  std::array<std::uint8_t, 32> admitted_key_{};
  zmq::context_t context_;
  zmq::socket_t gate_{context_, zmq::socket_type::rep};
  zmq::socket_t router_ = make_socket(context_, zmq::socket_type::router);
  SocketWatch watch_{context_, router_, ZMQ_EVENT_DISCONNECTED};
  std::unordered_map<NodeId, Peer> peers_;
  std::string last_refused_;
};

Listener::Listener(const Address& address, std::uint16_t last_port, const Credentials& credentials)
    : loop_(std::make_unique<Loop>(address, last_port, credentials)) {}

Listener::~Listener() = default;

std::uint16_t Listener::port() const { return loop_->port; }

void Listener::start(std::function<void(CoordinatorEvent)> deliver) {
  line_.start([this, deliver = std::move(deliver)] { loop_->run(line_, deliver); });
}

}  // namespace troupe
