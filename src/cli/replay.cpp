#include <unistd.h>

#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/run.h"

namespace paddock::cli {
namespace {

void tell(const Json& report) {
  const Json& divergence = member(report, "divergence");
  const std::int64_t last = number_of(report, "last_turn");
  const std::int64_t turn = number_of(divergence, "turn");
  const std::string kind = text_of(divergence, "kind");
  const std::string replayed =
      fmt::format("replayed {} of {}", number_of(report, "replayed"),
                  counted(last - number_of(report, "first_turn") + 1, "turn"));
  if (divergence.is_null()) {
    say(replayed + ", with no divergence");
    return;
  }
  const std::string where =
      fmt::format("{}; the run first diverges {}", replayed,
                  turn > last ? "at its end" : fmt::format("at turn {}", turn));
  if (kind == "files")
    say_paths(where + ", where these files differ", strings_of(divergence, "paths"));
  if (kind == "missing") say(where + ", which the agent never asked for");
  if (kind == "extra") say(where + ", where the agent asks for more");
  if (kind == "request") {
    say(where + ", where the model is told something else");
    say("  recorded: " + text_of(divergence, "expected"));
  }
  if (kind == "request" || kind == "extra") say("  now:      " + text_of(divergence, "got"));
}

struct ReplayOptions {
  std::string name;
  Strings command;
  std::int64_t run = 1;
  bool keep = false;
  bool json = false;
};

Task<Result<Json>> run_and_report(Client& client, const Json& sandbox,
                                  const ReplayOptions& options) {
  const auto output = duplicate(STDOUT_FILENO);
  if (options.json && output) dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto ran = co_await start_without_keys(client, sandbox, options.command);
  if (output) dup2(output->get(), STDOUT_FILENO);
  if (!ran) co_return ran.error();
  co_return co_await client.get(sandbox_path(text_of(sandbox, "id"), "/replay"));
}

Outcome replay_run(Client& client, const ReplayOptions& options) {
  const Json request = JsonObject{{"run", options.run}};
  CO_ASSIGN(const Json sandbox,
            co_await client.post(sandbox_path(options.name, "/replays"), request));
  auto report = co_await run_and_report(client, sandbox, options);
  const std::string name = text_of(sandbox, "name");
  const bool is_kept = options.keep && report;
  if (!is_kept) ignore(co_await client.call("DELETE", sandbox_path(name, "?force=1"), ""));
  if (!report) co_return report.error();
  if (JsonObject* fields = report->if_object(); fields != nullptr && is_kept)
    (*fields)["sandbox"] = name;
  if (options.json) print(render_json(*report));
  tell(*report);
  if (is_kept) say("the replay is kept as " + name);
  co_return member(*report, "divergence").is_null() ? 0 : 1;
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
          .action = with_daemon(replay_run, options)};
}

}  // namespace paddock::cli
