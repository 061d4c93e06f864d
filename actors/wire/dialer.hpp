#pragma once

#include <functional>

#include "actors/protocol/events.hpp"
#include "actors/wire/socket_thread.hpp"
#include "actors/wire/ticket.hpp"

namespace troupe {

/// A node's end of the wire: runs a DEALER socket on `line`, and dials again whenever the connection is lost.
/// What is sent meanwhile is dropped. `read_ticket` is asked before each call, as a coordinator may resume at
/// another address. It must not throw.
void keep_dialling(SocketThread& line, std::function<Ticket()> read_ticket,
                   std::function<void(SiteEvent)> deliver);

}  // namespace troupe
