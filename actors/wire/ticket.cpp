#include "actors/wire/ticket.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::size_t key_length = 40;
constexpr std::uint64_t max_key_file_bytes = 1 << 20;
using KeyText = std::array<char, key_length + 1>;

bool is_key(const std::string& text) {
  std::array<std::uint8_t, 32> bytes{};
  return text.size() == key_length && zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

std::string new_secret() {
  KeyText unused{};
  KeyText secret{};
  if (zmq_curve_keypair(unused.data(), secret.data()) != 0)
    throw Error("this ZeroMQ was built without CURVE");
  return secret.data();
}

std::filesystem::path secret_path(const RunFolder& folder) { return folder.root() / "coordinator.key"; }

std::string numeric_host(const sockaddr& address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address.sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
  getnameinfo(&address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

std::string default_route_interface() {
  std::ifstream routes{"/proc/net/route"};
  for (std::string interface, destination, rest;
       routes >> interface >> destination && std::getline(routes, rest);) {
    if (destination == "00000000") return interface;
  }
  return {};
}

}  // namespace

Address Address::parse(std::string_view text, std::string_view what) {
  std::string_view host = text;
  std::string_view port = "0";
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    port = text.substr(colon + 1);
  } else if (text.find_first_not_of("0123456789") == std::string_view::npos) {
    host = "";
    port = text;
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto number =
      port.find_first_not_of("0123456789") == std::string_view::npos ? parse_number(port) : std::nullopt;
  const bool plain_host = std::ranges::all_of(host, [&](unsigned char letter) {
    return std::isalnum(letter) || std::string_view{bracketed ? ":.%" : ".-_*"}.find(
                                       static_cast<char>(letter)) != std::string_view::npos;
  });
  if (!number || *number > 65535 || !plain_host) {
    throw InputError(
        fmt::format("{} must be HOST:PORT, such as lab1:7000 or [::1]:7000, not '{}'", what, text));
  }
  return {std::string{host}, static_cast<std::uint16_t>(*number)};
}

std::string Address::text() const {
  return is_ipv6() ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::vector<Address> Address::resolve() const {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  std::vector<Address> addresses;
  for (const addrinfo* each = found; each; each = each->ai_next)
    addresses.push_back({numeric_host(*each->ai_addr), port});
  freeaddrinfo(found);
  std::ranges::stable_sort(addresses, {}, &Address::is_ipv6);
  return addresses;
}

Ticket Ticket::parse(std::string_view text, std::string_view file) {
  try {
    const Value table = parse_toml(text, file);
    Ticket ticket{{}, table.at("coordinator_key").text(), table.at("node_key").text()};
    for (const Value& address : table.at("address").items())
      ticket.addresses.push_back(Address::parse(address.text(), ""));
    if (is_key(ticket.coordinator_key) && is_key(ticket.node_key) && !ticket.addresses.empty()) return ticket;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its words could quote a key.
  }
  throw InputError(Place::in(file), "this is not a whole ticket; copy the file `ticket` from the run folder");
}

std::string Ticket::text() const {
  Value::List listed;
  for (const Address& address : addresses) listed.emplace_back(address.text());
  return fmt::format(
      "# A Troupe ticket, for `troupe join`. Keep it as you would a password.\n"
      "address = {}\ncoordinator_key = '{}'\nnode_key = '{}'\n",
      to_json(listed), coordinator_key, node_key);
}

std::string public_key_of(const std::string& secret) {
  KeyText key{};
  zmq_curve_public(key.data(), secret.c_str());
  return key.data();
}

Credentials Credentials::load_or_create(const RunFolder& folder) {
  // The coordinator keeps its own copy of the ticket's text, since users move theirs.
  // A colleague who goes on with the campaign cannot read it, and makes new keys.
  if (access(secret_path(folder).c_str(), R_OK) == 0) {
    const std::string text = read_file(secret_path(folder), max_key_file_bytes);
    const std::string secret = text.substr(0, key_length);
    if (is_key(secret)) return {Ticket::parse(text.substr(key_length), secret_path(folder).native()), secret};
  }
  const std::string secret = new_secret();
  return {{{}, public_key_of(secret), new_secret()}, secret};
}

void Credentials::save(const RunFolder& folder) const {
  write_file(secret_path(folder), coordinator_secret + "\n" + ticket.text(), 0600);
  write_file(folder.ticket(), ticket.text(), 0600);
}

void Credentials::remove(const RunFolder& folder) {
  std::filesystem::remove(folder.ticket());
  std::filesystem::remove(secret_path(folder));
}

std::vector<std::string> reachable_hosts(bool with_ipv6) {
  std::vector<std::string> hosts;
  std::vector<std::string> ipv6_hosts;
  const std::string preferred = default_route_interface();
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return {host_name()};
  for (const ifaddrs* each = all; each; each = each->ifa_next) {
    const bool outward = (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
    if (!outward || !each->ifa_addr) continue;
    if (each->ifa_addr->sa_family == AF_INET) {
      hosts.insert(each->ifa_name == preferred ? hosts.begin() : hosts.end(), numeric_host(*each->ifa_addr));
    } else if (each->ifa_addr->sa_family == AF_INET6 && with_ipv6 &&
               !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(each->ifa_addr)->sin6_addr)) {
      ipv6_hosts.push_back(numeric_host(*each->ifa_addr));
    }
  }
  freeifaddrs(all);
  hosts.insert(hosts.end(), ipv6_hosts.begin(), ipv6_hosts.end());
  if (hosts.empty()) hosts.emplace_back("127.0.0.1");
  return hosts;
}

}  // namespace troupe
