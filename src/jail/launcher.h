#pragma once

namespace paddock::jail {

// The launcher: a single-threaded process that was executed afresh and has never seen a secret. It
// forks a jail for each request on `socket`, and exits when the daemon and all its jails have gone.
int run_launcher(int socket);

}  // namespace paddock::jail
