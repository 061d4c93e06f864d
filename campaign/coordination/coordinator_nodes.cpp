// What the coordinator does with nodes' messages.

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "campaign/coordination/coordinator.hpp"
#include "campaign/coordination/probes.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t max_text_bytes = 200;
constexpr std::size_t max_uploads_of_a_result = 1'000'000;

std::string plain(const std::string& text) { return printable(text.substr(0, max_text_bytes)); }

std::optional<std::string> find_mismatch(const Hello& hello, const Build& ours) {
  const Build& theirs = hello.build;
  if (theirs.version != ours.version || theirs.fingerprint != ours.fingerprint) {
    return fmt::format(
        "the node runs Troupe {} (fingerprint {}), but the coordinator runs {} (fingerprint {})",
        plain(theirs.version), plain(theirs.fingerprint), ours.version, ours.fingerprint);
  }
  if (theirs.known_answer != ours.known_answer) {
    return "the node's answer to the known sample differs from the coordinator's, so its results would too";
  }
  if (hello.slots == 0 || hello.slots > max_slots || hello.running.size() > max_slots) {
    return fmt::format("a node has from 1 to {} slots", max_slots);
  }
  return std::nullopt;
}

bool is_progress(const Account& account, const Result& result) {
  if (!result.range.empty() || result.failed) return true;
  if (!result.checkpoint) return false;
  const auto last = account.checkpoints.find(result.checkpoint->first);
  return last == account.checkpoints.end() || last->second.hash != result.checkpoint->file.hash;
}

}  // namespace

void Coordinator::reply(const Envelope& envelope, Message message) {
  io_.send({.node = envelope.node,
            .session = envelope.session,
            .run = options_.run,
            .message = std::make_shared<const Message>(std::move(message))});
}

void Coordinator::on_envelope(const Envelope& envelope, Duration now) {
  if (closing_ || ended_) return;
  Node* node = fleet_.find(envelope.node);
  if (node && envelope.session < node->session) return;
  const auto* hello = std::get_if<Hello>(envelope.message.get());
  const bool is_our_run = envelope.run == options_.run || envelope.run == 0;
  if (hello && is_our_run && (!node || envelope.session > node->session)) {
    on_hello(envelope, *hello, now);
  } else if (!node || !node->channel || envelope.session != node->session || !is_our_run) {
    reply(envelope, Rejoin{});
  } else {
    node->heard_at = now;
    if (node->channel->receive(envelope)) on_message(*node, *envelope.message, now);
  }
  advance(now);
}

void Coordinator::on_hello(const Envelope& envelope, const Hello& hello, Duration now) {
  if (const auto mismatch = find_mismatch(hello, options_.build)) {
    spdlog::warn("node {} is refused: {}", plain(hello.name), *mismatch);
    return reply(envelope, End{mismatch});
  }
  Node* known = fleet_.find(envelope.node);
  if (envelope.session > 1) reach(Probe::rejoin);
  if (known && known->channel) disconnect(*known, Node::State::lost, now);
  Node& node = known ? *known : fleet_.add(envelope.node, plain(hello.name));
  node.slots = hello.slots;
  node.memory_bytes = hello.memory_bytes;
  if (hello.time_left) node.wall_time_end = now + *hello.time_left;
  if (node.state != Node::State::set_aside) node.state = Node::State::active;
  node.session = envelope.session;
  node.catching_up = envelope.session > 1;
  node.heard_at = now;
  node.channel.emplace(node.id, node.session, options_.run, [this](const Envelope& sent) { io_.send(sent); });
  node.channel->receive(envelope);
  node.channel->send(Welcome{ledger_.plan().name, node.name});
  spdlog::log(options_.open_to_nodes ? spdlog::level::info : spdlog::level::debug, "node {} {} with {}",
              node.name, known ? "rejoined" : "joined", counted(node.slots, "slot"));
  status_is_stale_ = true;
  if (node.usable(now)) fleet_.count(node);
  dispatcher_.on_joined(node, hello.running, now);
}

void Coordinator::on_message(Node& node, const Message& message, Duration now) {
  if (const auto* result = std::get_if<Result>(&message)) return on_result(node, *result, now);
  if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) return on_heartbeat(node, *heartbeat);
  if (const auto* piece = std::get_if<Piece>(&message)) return on_piece(node, *piece, now);
  if (const auto* leaving = std::get_if<Leaving>(&message)) return on_leaving(node, *leaving, now);
  const auto* fetch = std::get_if<Fetch>(&message);
  if (!fetch) return refuse(node, "it sent a message that only a coordinator sends", now);
  constexpr std::size_t most_in_flight = 2 * max_message_bytes;
  if (node.channel->bytes_in_flight() > most_in_flight)
    return refuse(node, "it asks for more than it takes", now);
  const auto bytes =
      journal_.read_piece(fetch->hash, fetch->offset, std::min<std::size_t>(fetch->size_bytes, piece_bytes));
  node.channel->send(Piece{fetch->hash, fetch->offset, bytes.value_or("")});
}

void Coordinator::on_heartbeat(Node& node, const Heartbeat& heartbeat) {
  SiteEstimate& estimate = node.estimate;
  // An echo that sat behind a freeze or a large file says little about the next one.
  if (heartbeat.round_trip)
    estimate.round_trip_s.add(
        std::min(to_seconds(*heartbeat.round_trip), 4 * estimate.round_trip_s.mean_or(0.25) + 0.005));
  if (heartbeat.bandwidth_bytes_per_s)
    estimate.bandwidth_bytes_per_s.add(static_cast<double>(*heartbeat.bandwidth_bytes_per_s));
  estimate.load.add(heartbeat.load_percent / 100.0);
  node.waiting_for = plain(heartbeat.waiting_for);
  node.catching_up = false;
  node.channel->send(Echo{heartbeat.sent_at});
}

void Coordinator::on_piece(Node& node, const Piece& piece, Duration now) {
  if (piece.offset == 0 && node.uploads.size() < max_uploads_of_a_result) {
    if (!node.uploads.empty()) node.uploads.back().finish();
    node.uploads.push_back({.id = ++uploads_, .hasher = std::make_unique<Hasher>()});
  }
  if (node.uploads.empty() || node.uploads.back().size_bytes != piece.offset) {
    return refuse(node, "it sent the pieces of a file out of order", now);
  }
  Node::Upload& upload = node.uploads.back();
  io_.append_upload(upload.id, piece.bytes);
  upload.hasher->add(piece.bytes);
  upload.size_bytes += piece.bytes.size();
}

void Coordinator::on_result(Node& node, const Result& result, Duration now) {
  Account* account = ledger_.find(result.job);
  if (const auto fault = account ? Ledger::find_fault(*account, result) : std::nullopt) {
    return refuse(node, "it sent a result that cannot be right: " + *fault, now);
  }
  if (!node.uploads.empty()) node.uploads.back().finish();
  if (!std::ranges::equal(result.files(), node.uploads, {}, &FileRef::hash, &Node::Upload::hash)) {
    return refuse(node, "its files are not the ones that its result names", now);
  }
  std::vector<Batch::Upload> uploads;
  for (const Node::Upload& upload : std::exchange(node.uploads, {})) uploads.push_back(upload.id);

  node.has_progressed = node.has_progressed || (account && is_progress(*account, result));
  if (account && result.checkpoint && dispatcher_.is_first_attempt(node, result.attempt)) {
    ledger_.save_checkpoint(*account, *result.checkpoint, uploads.back());
    uploads.pop_back();
  } else if (result.checkpoint) {
    io_.discard_upload(uploads.back());
    uploads.pop_back();
  }
  if (account) {
    dispatcher_.on_result(node, *account, result, uploads, now);
  } else {
    for (const Batch::Upload upload : uploads) io_.discard_upload(upload);
  }
  status_is_stale_ = true;
  acknowledge(node, result.number);
}

void Coordinator::acknowledge(Node& node, std::uint64_t result) {
  journal_.when_durable([this, &node, id = node.id, result] {
    if (node.id != id || !node.channel) return;  // It will send the result again.
    if (node.stored.empty()) to_acknowledge_.push_back(&node);
    node.stored.push_back(result);
  });
}

void Coordinator::on_leaving(Node& node, const Leaving& leaving, Duration now) {
  if (node.state == Node::State::active) node.state = Node::State::leaving;
  if (!leaving.gone) return;
  if (node.id != stop_after_) spdlog::info("node {} has left", node.name);
  disconnect(node, Node::State::left, now);
}

void Coordinator::on_disconnected(NodeId id, Duration now) {
  Node* node = fleet_.find(id);
  if (closing_ || ended_ || !node || !node->channel) return;
  const bool was_leaving = node->state == Node::State::leaving;
  if (!was_leaving) spdlog::warn("node {} is lost; its work goes to others", node->name);
  disconnect(*node, was_leaving ? Node::State::left : Node::State::lost, now);
  advance(now);
}

void Coordinator::refuse(Node& node, const std::string& cause, Duration now) {
  spdlog::warn("node {} is refused: {}", node.name, cause);
  node.channel->send(End{cause});
  disconnect(node, Node::State::lost, now);
}

void Coordinator::disconnect(Node& node, Node::State state, Duration now) {
  node.channel.reset();
  if (node.state != Node::State::set_aside) node.state = state;
  for (const Node::Upload& upload : std::exchange(node.uploads, {})) io_.discard_upload(upload.id);
  node.stored.clear();
  status_is_stale_ = true;
  dispatcher_.on_gone(node, now);
}

}  // namespace troupe
