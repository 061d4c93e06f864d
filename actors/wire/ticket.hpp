#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "campaign/store/run_folder.hpp"

namespace troupe {

struct Address {
  std::string host;
  std::uint16_t port = 0;  ///< 0 is any.

  /// "HOST:PORT", "HOST", ":PORT", "PORT" or "[IPv6]:PORT". `what` names it in an InputError.
  static Address parse(std::string_view text, std::string_view what);
  std::string text() const;
  bool is_ipv6() const { return host.find(':') != std::string::npos; }
  /// The same with each of the host's numeric addresses, those of IPv4 first. Empty if it has none.
  std::vector<Address> resolve() const;
  bool operator==(const Address&) const = default;
};

/// All that a node needs to join. Whoever holds it can run the campaign's work and read its inputs.
struct Ticket {
  std::vector<Address> addresses;  ///< Tried in turn.
  std::string coordinator_key;     ///< Public. Keys are CURVE keys in Z85.
  std::string node_key;            ///< Secret.

  /// Throws InputError, which never quotes the text.
  static Ticket parse(std::string_view text, std::string_view file);
  std::string text() const;
};

/// The coordinator's side of a ticket. Its own secret lies beside the ticket and not in it, so that no node
/// can pose as the coordinator.
struct Credentials {
  Ticket ticket;
  std::string coordinator_secret;

  /// The folder's keys and last addresses, or new keys.
  static Credentials load_or_create(const RunFolder& folder);
  void save(const RunFolder& folder) const;
  static void remove(const RunFolder& folder);
};

std::string public_key_of(const std::string& secret);

/// This machine's addresses that others may reach, the likeliest first.
std::vector<std::string> reachable_hosts(bool with_ipv6);

}  // namespace troupe
