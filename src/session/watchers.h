#pragma once

#include <memory>

#include "config/daemon_config.h"
#include "plan/file_plan.h"
#include "session/session.h"

// The tasks that run beside a jail, for Session::add_watcher.

namespace paddock::session {

// Names the limits that the kernel enforces when they bite, and enforces those that are sampled.
Task<> watch_limits(Session& session);

// Tells the viewers at a terminal of the ports that servers open.
Task<> watch_servers(Session& session);

// Keeps the guard's promises and the masks while the jail runs, and checks once more after it.
Task<> watch_files(Session& session, plan::HostFiles files);

// Disarms what the guard finds now, and returns a sentence for each. It reads the disk.
Result<Strings> disarm_hazards(workspace::Guard& guard);

// Serves the SSH agent until the jail ends, if it was given one.
void serve_ssh(Session& session);

// Publishing a port takes two steps, so that one that is taken stops a start before anything runs.
struct OpenPort {
  PublishedPort port;
  Fd listener;  // on the host's loopback
};
Result<OpenPort> open_port(const config::DaemonConfig& config, const std::string& owner,
                           std::string_view text);
Task<> relay_port(Session& session, OpenPort open);

}  // namespace paddock::session
