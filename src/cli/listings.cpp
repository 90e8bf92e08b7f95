#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/timeline.h"

namespace paddock::cli {
namespace {

struct ListOptions {
  bool all = false;
  Strings labels;
  bool json = false;
};

Outcome list_sandboxes(Client& client, const ListOptions& options) {
  const contract::SandboxQuery query{.activity = true, .all = options.all, .label = options.labels};
  CO_ASSIGN(auto listing, co_await client.call(routes::list_sandboxes(query)));
  if (options.json) {
    for (const contract::Sandbox& sandbox : listing.sandboxes) print(render_json(sandbox));
    co_return 0;
  }
  const size_t left_out = std::erase_if(listing.sandboxes, [&](const contract::Sandbox& sandbox) {
    return !options.all && options.labels.empty() && sandbox.trivial.value_or(false);
  });
  print(render_sandboxes(listing.sandboxes));
  if (left_out > 0) {
    say(fmt::format("and {} that did nothing; `paddock ls -a` shows all",
                    counted(static_cast<std::int64_t>(left_out), "unnamed run")));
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
  const auto options = std::make_shared<ListOptions>();
  return {
      .name = "ls",
      .summary = "List the sandboxes",
      .parameters =
          {Parameter{"-a,--all", &options->all, "Also the unnamed runs that did nothing"}.detailed(
               "An operator of a service also gets the other callers' sandboxes."),
           Parameter{"-l,--label", &options->labels, "Only those with this label, as KEY=VALUE"}
               .takes("LABEL"),
           json_flag(&options->json)},
      .action = with_daemon(list_sandboxes, options)};
}

Command log_command() {
  const auto options = std::make_shared<LogOptions>();
  return {.name = "log",
          .summary = "Show a sandbox's timeline",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"-f,--follow", &options->follow, "Go on until the jail ends"},
                         json_flag(&options->json)},
          .action = with_sandbox(show_log, options, &options->name)};
}

}  // namespace paddock::cli
