#pragma once

#include <memory>

#include "supervisor/session.h"

namespace paddock::workspace {
class Guard;
}

// The tasks that run beside a jail, for Session::add_watcher.

namespace paddock::supervisor {

// Names the limits that the kernel enforces when they bite, and enforces those that are sampled.
Task<> watch_limits(Session& session);

// Keeps the guard's promises while the jail runs, and checks once more after it.
Task<> watch_files(Session& session, std::shared_ptr<workspace::Guard> guard);

// Disarms what the guard finds now, and returns a sentence for each. It reads the disk.
Result<Strings> disarm_hazards(workspace::Guard& guard);

// Relays a port of the host's loopback to one of the jail's.
Status publish_port(Session& session, const PublishedPort& port);
// The same in two steps, so that a port that is taken stops a start before anything runs.
Result<Fd> listen_for(const PublishedPort& port);
void serve_port(Session& session, Fd listener, const PublishedPort& port);

}  // namespace paddock::supervisor
