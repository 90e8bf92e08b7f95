#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/timeline.h"

namespace paddock::cli {
namespace {

Outcome list_sandboxes(Client& client, const bool& json) {
  CO_ASSIGN(const auto listing, co_await client.call(routes::list_sandboxes()));
  const auto& sandboxes = listing.sandboxes;
  if (json) {
    for (const contract::Sandbox& sandbox : sandboxes) print(render_json(sandbox));
  } else {
    print(render_sandboxes(sandboxes));
  }
  co_return 0;
}

struct LogOptions {
  std::string name;
  bool follow = false;
  bool json = false;
};

Outcome show_log(Client& client, const LogOptions& options) {
  const PageReader show = [&](const std::vector<contract::Event>& events) {
    std::string text;
    for (const contract::Event& event : events)
      text += options.json ? render_json(event) : render_event(event);
    print(text);
  };
  std::int64_t last = 0;
  for (;;) {
    // The state is read first, so that a jail's last events are printed before its end is acted on.
    const auto sandbox = co_await client.call(routes::get_sandbox(options.name));
    if (!sandbox && last > 0 && sandbox.error().kind == Fault::NotFound) co_return 0;
    if (!sandbox) co_return sandbox.error();
    CO_ASSIGN(last, co_await read_timeline(client, options.name, last, show));
    if (!options.follow || sandbox->state == "stopped") co_return 0;
    co_await sleep_for(200ms);
  }
}

}  // namespace

Command list_command() {
  const auto json = std::make_shared<bool>();
  return {.name = "ls",
          .summary = "List the sandboxes",
          .parameters = {json_flag(json.get())},
          .action = with_daemon(list_sandboxes, json)};
}

Command log_command() {
  const auto options = std::make_shared<LogOptions>();
  return {.name = "log",
          .summary = "Show a sandbox's timeline",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"-f,--follow", &options->follow, "Go on until the jail ends"},
                         json_flag(&options->json)},
          .action = with_daemon(show_log, options)};
}

}  // namespace paddock::cli
