#pragma once

#include "cli/command.h"

namespace paddock::cli {

// Gives `paddock allow` the flags --project, --always, --list and --remove, which stand in place of
// its arguments.
Command with_lasting_rules(Command allow);

}  // namespace paddock::cli
