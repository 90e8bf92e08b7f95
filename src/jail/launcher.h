#pragma once

#include <string>

#include "base/text.h"

namespace paddock::jail {

// The launcher: a single-threaded process that was executed afresh and has never seen a secret. It
// forks a jail for each request.
//
// With no arguments it serves the personal daemon on descriptor 3, and exits when that daemon and
// all its jails have gone. With "--listen PATH --user NAME" it serves that user's daemons for ever.
int run_launcher(const Strings& arguments);

}  // namespace paddock::jail
