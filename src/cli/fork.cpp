#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

struct ForkOptions {
  std::string name;
  Strings new_name;
  std::string at;
};

Outcome fork_sandbox(Client& client, const ForkOptions& options) {
  const contract::Fork request{.name = options.new_name.front(), .at = options.at};
  CO_ASSIGN(const auto made, co_await client.call(routes::fork(options.name, request)));
  if (!made.exact) say("files were changing when that checkpoint was taken, so it is inexact");
  say_paths("missing from the fork, since checkpoints leave them out", made.left_out);
  say(fmt::format("{0} has {1}; go on with `paddock resume {0} -- COMMAND`", made.name,
                  counted(made.turns, "turn")));
  co_return 0;
}

}  // namespace

Command fork_command() {
  const auto options = std::make_shared<ForkOptions>();
  return {.name = "fork",
          .summary = "Make a new sandbox from a moment of another",
          .usage = "fork [NAME] NEW",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"new", &options->new_name, "The new sandbox"},
                         Parameter{"--at", &options->at, "The turn (default: now)"}.takes("TURN")},
          .action = with_sandbox(fork_sandbox, options, &options->name,
                                 {.operands = &options->new_name,
                                  .is_operand = is_any_operand,
                                  .required = "NEW",
                                  .takes_one = true})};
}

}  // namespace paddock::cli
