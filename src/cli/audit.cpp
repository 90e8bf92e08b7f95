#include "cli/commands.h"
namespace paddock::cli {
Outcome audit_verify_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome audit_head_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome audit_key_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
}  // namespace paddock::cli
