#pragma once

#include <string>

namespace paddock::server {

// Runs the daemon until it is told to stop or has been idle, and returns the exit code. Its jails
// keep running. `ready` is a pipe on which a CLI waits for it to start, or -1: the daemon writes
// the reason if it cannot, and then closes it.
int run_daemon(const std::string& config_file, int ready);

}  // namespace paddock::server
