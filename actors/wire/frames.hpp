#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/protocol/messages.hpp"

// On the wire a message is two frames: a greeting, "troupe/PROTOCOL VERSION", and an envelope in msgpack. A
// refusal is three: the greeting, an empty frame, and the cause as text. Every version keeps the greeting and
// the refusal, so that any two can tell each other why they do not match.

namespace troupe {

std::string greeting();
/// What is wrong with a peer's greeting, naming both versions, if anything is.
std::optional<std::string> find_version_mismatch(std::string_view peer_greeting);

std::string encode_envelope(const Envelope& envelope);
/// Empty unless the bytes are one well-formed envelope.
std::optional<Envelope> decode_envelope(std::string_view bytes);

}  // namespace troupe
