#pragma once

#include <optional>
#include <string_view>

#include "base/fd.h"
#include "base/units.h"

// The small protocols between systemd and a service. They are spoken directly because
// libsystemd would be loaded by every call of the CLI too. Outside a unit they do nothing.

namespace paddock {

void notify_systemd(std::string_view state);

// The socket of socket activation, if there is one.
Fd activated_socket();

// Has systemd hold a copy of a listening socket, so that it stays open while the service restarts.
void store_socket(const Fd& socket);
// The one that an earlier process of the service stored, if there is one. Call it once.
Fd stored_socket();
void drop_stored_socket();

// How often "WATCHDOG=1" should be sent.
std::optional<Duration> watchdog_interval();

}  // namespace paddock
