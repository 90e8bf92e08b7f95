#include <unistd.h>

#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/run.h"

namespace paddock::cli {
namespace {

void tell(const contract::ReplayReport& report) {
  const std::int64_t last = report.last_turn;
  const std::string replayed = fmt::format("replayed {} of {}", report.replayed,
                                           counted(last - report.first_turn + 1, "turn"));
  if (!report.divergence) {
    say(replayed + ", with no divergence");
    return;
  }
  const contract::Divergence& divergence = *report.divergence;
  const std::int64_t turn = divergence.turn;
  const std::string& kind = divergence.kind;
  const std::string where =
      fmt::format("{}; the run first diverges {}", replayed,
                  turn > last ? "at its end" : fmt::format("at turn {}", turn));
  if (kind == "files") say_paths(where + ", where these files differ", divergence.paths);
  if (kind == "missing") say(where + ", which the agent never asked for");
  if (kind == "extra") say(where + ", where the agent asks for more");
  if (kind == "request") {
    say(where + ", where the model is told something else");
    say("  recorded: " + divergence.expected.value_or(""));
  }
  if (kind == "request" || kind == "extra") say("  now:      " + divergence.got.value_or(""));
}

struct ReplayOptions {
  std::string name;
  Strings command;
  std::int64_t run = 1;
  bool keep = false;
  bool json = false;
};

Task<Result<contract::ReplayReport>> run_and_report(Client& client,
                                                    const contract::Sandbox& sandbox,
                                                    const ReplayOptions& options) {
  const auto output = duplicate(STDOUT_FILENO);
  if (options.json && output) dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto ran = co_await start_without_keys(client, sandbox, options.command);
  if (output) dup2(output->get(), STDOUT_FILENO);
  if (!ran) co_return ran.error();
  co_return co_await client.call(routes::get_replay(sandbox.id));
}

Outcome replay_run(Client& client, const ReplayOptions& options) {
  const contract::Replay request{.run = options.run};
  CO_ASSIGN(const auto sandbox, co_await client.call(routes::create_replay(options.name, request)));
  const auto report = co_await run_and_report(client, sandbox, options);
  const std::string& name = sandbox.name;
  const bool is_kept = options.keep && report;
  const contract::Removal by_force{.force = true};
  if (!is_kept) ignore(co_await client.call(routes::remove_sandbox(name, by_force)));
  if (!report) co_return report.error();
  JsonObject shown = contract::encode(*report);
  if (is_kept) shown["sandbox"] = name;
  if (options.json) print(render_json(shown));
  tell(*report);
  if (is_kept) say("the replay is kept as " + name);
  co_return report->divergence ? 1 : 0;
}

}  // namespace

Command replay_command() {
  const auto options = std::make_shared<ReplayOptions>();
  return {.name = "replay",
          .summary = "Run an agent again on its recorded model replies",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"--keep", &options->keep, "Keep the replay's sandbox"},
                         Parameter{"--run", &options->run, "Which of its runs (default: the first)"}
                             .takes("N"),
                         json_flag(&options->json)},
          .after_dashes = &options->command,
          .action = with_sandbox(replay_run, options, &options->name)};
}

}  // namespace paddock::cli
