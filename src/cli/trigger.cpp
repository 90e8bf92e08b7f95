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
  std::int64_t before = 0;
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

Outcome list_trigger_runs(Client& client, const TriggerOptions& options) {
  contract::TriggerRunsQuery query{options.name};
  if (options.before != 0) query.before = options.before;
  CO_ASSIGN(const auto page, co_await client.call(routes::list_trigger_runs(query)));
  std::vector<Strings> rows{{"RUN", "TRIGGER", "RECEIVED", "SANDBOX", "STATE"}};
  for (const contract::TriggerRun& run : page.runs) {
    if (options.json) print(render_json(run));
    const std::string why = printable(replace_all(run.error.value_or(""), "\n", " "));
    rows.push_back({std::to_string(run.id), printable(run.trigger.value_or("(Slack)")),
                    run.received_at.substr(0, 16) + "Z", printable(run.sandbox),
                    why.empty() ? run.state : fmt::format("{}: {}", run.state, why)});
  }
  if (!options.json) print(table(rows));
  if (page.has_more && !page.runs.empty())
    say(fmt::format("for earlier runs, add --before {}", page.runs.back().id));
  co_return 0;
}

Outcome retry_trigger_run(Client& client, const TriggerOptions& options) {
  CO_ASSIGN(const auto run, co_await client.call(routes::retry_trigger_run(options.name)));
  print(options.json ? render_json(run) : fmt::format("{}\n", run.id));
  co_return 0;
}

Command trigger_runs_command() {
  const auto options = std::make_shared<TriggerOptions>();
  return {.name = "runs",
          .summary = "List the runs, and how each ended",
          .parameters = {Parameter{"name", &options->name, "Only this webhook or schedule"},
                         Parameter{"--before", &options->before, "Only runs before this one"}.takes(
                             "RUN"),
                         json_flag(&options->json, "Print one JSON object a line")},
          .action = with_daemon(list_trigger_runs, options)};
}

Command trigger_retry_command() {
  const auto options = std::make_shared<TriggerOptions>();
  return {.name = "retry",
          .summary = "Queue a failed run again, and print the new run's number",
          .parameters = {Parameter{"run", &options->name, "Its number"}.required(),
                         json_flag(&options->json, "Print a JSON object")},
          .action = with_daemon(retry_trigger_run, options)};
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
          .summary = "Try a service's webhook or schedule, or see its runs",
          .usage = "trigger test|runs|retry",
          .subcommands = {trigger_test_command(), trigger_runs_command(), trigger_retry_command()}};
}

}  // namespace paddock::cli
