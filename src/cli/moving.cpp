#include "cli/commands.h"
namespace paddock::cli {
Outcome export_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
Outcome import_command(Client& /*client*/, const Options& /*options*/) {
  co_return fail("not built");
}
}  // namespace paddock::cli
