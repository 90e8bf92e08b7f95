#include "cli/commands.h"
namespace paddock::cli {
Outcome snapshot_build_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome snapshot_list_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome snapshot_remove_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
}  // namespace paddock::cli
