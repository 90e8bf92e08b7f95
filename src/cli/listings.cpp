#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/timeline.h"

namespace paddock::cli {

Outcome list_command(Client& client, const Options& options) {
  CO_ASSIGN(const Json listing, co_await client.get("/v1/sandboxes"));
  const JsonArray& sandboxes = array_of(listing, "sandboxes");
  if (options.json) {
    for (const Json& sandbox : sandboxes) print(render_json(sandbox));
  } else {
    print(render_sandboxes(sandboxes));
  }
  co_return 0;
}

Outcome log_command(Client& client, const Options& options) {
  const PageReader show = [&](const JsonArray& events) {
    std::string text;
    for (const Json& event : events)
      text += options.json ? render_json(event) : render_event(event);
    print(text);
  };
  std::int64_t last = 0;
  for (;;) {
    // The state is read first, so that a jail's last events are printed before its end is acted on.
    const auto sandbox = co_await client.get(sandbox_path(options.name));
    if (!sandbox && last > 0 && sandbox.error().kind == Fault::NotFound) co_return 0;
    if (!sandbox) co_return sandbox.error();
    CO_ASSIGN(last, co_await read_timeline(client, options.name, last, show));
    if (!options.follow || text_of(*sandbox, "state") == "stopped") co_return 0;
    co_await sleep_for(200ms);
  }
}

}  // namespace paddock::cli
