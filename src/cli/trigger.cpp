#include "base/files.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

struct TriggerOptions {
  std::string name;
  std::string file;
  std::string event;
  bool json = false;
};

Outcome test_trigger(Client& client, const TriggerOptions& options) {
  std::string payload;
  if (!options.file.empty()) {
    CO_ASSIGN(payload, read_file(options.file, 2 * mib));
  }
  const contract::TriggerTest query{options.event};
  CO_ASSIGN(const auto result,
            co_await client.call(routes::test_trigger(options.name, query).uploading(payload)));
  print(options.json ? render_json(result) : printable(result.output, "\n\t"));
  if (result.ok) co_return 0;
  say(result.error.value_or(""));
  co_return 1;
}

Command trigger_test_command() {
  const auto options = std::make_shared<TriggerOptions>();
  return {.name = "test",
          .summary = "Run it now, and print its result",
          .parameters = {Parameter{"name", &options->name, "The webhook or schedule"}.required(),
                         Parameter{"file", &options->file, "The payload"}.offers(Offer::Files),
                         Parameter{"--event", &options->event, "The name of GitHub's event"}.takes(
                             "NAME"),
                         json_flag(&options->json, "Print a JSON object")},
          .action = with_daemon(test_trigger, options)};
}

}  // namespace

Command trigger_command() {
  return {.name = "trigger",
          .summary = "Try a service's webhook or schedule",
          .usage = "trigger test",
          .subcommands = {trigger_test_command()}};
}

}  // namespace paddock::cli
