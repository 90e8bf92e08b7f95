#include "cli/commands.h"
namespace paddock::cli {
Outcome approvals_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome approve_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome deny_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
}  // namespace paddock::cli
