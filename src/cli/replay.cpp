#include "cli/commands.h"
namespace paddock::cli {
Outcome replay_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
}  // namespace paddock::cli
