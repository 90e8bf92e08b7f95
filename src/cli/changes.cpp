#include "cli/commands.h"
namespace paddock::cli {
Outcome checkpoints_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome diff_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome undo_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome apply_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
}  // namespace paddock::cli
