#pragma once

#include <optional>
#include <string_view>

#include "base/fd.h"
#include "base/units.h"

// The three small protocols between systemd and a service. They are spoken directly because
// libsystemd would be loaded by every call of the CLI too. Outside a unit they do nothing.

namespace paddock {

void notify_systemd(std::string_view state);

// The socket of socket activation, if there is one.
Fd activated_socket();

// How often "WATCHDOG=1" should be sent.
std::optional<Duration> watchdog_interval();

}  // namespace paddock
