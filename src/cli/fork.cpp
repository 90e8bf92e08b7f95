#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {

Outcome fork_command(Client& client, const Options& options) {
  const Json request = JsonObject{{"name", options.new_name}, {"at", options.at}};
  CO_ASSIGN(const Json made, co_await client.post(sandbox_path(options.name, "/fork"), request));
  if (!flag_of(made, "exact"))
    say("files were changing when that checkpoint was taken, so it is inexact");
  say(fmt::format("{0} has {1}; go on with `paddock resume {0} -- COMMAND`", text_of(made, "name"),
                  counted(number_of(made, "turns"), "turn")));
  co_return 0;
}

}  // namespace paddock::cli
