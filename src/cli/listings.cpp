#include <unistd.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

using Render = std::function<std::string(const Json&)>;

// Prints the sandbox's `kind` ("events" or "turns") with an id above `after`; returns the last id.
Task<Result<std::int64_t>> print_pages(Client& client, const Options& options, std::string kind,
                                       std::int64_t after, const Render& render) {
  for (;;) {
    const std::string target = sandbox_path(options.name, fmt::format("/{}?after={}", kind, after));
    CO_ASSIGN(const Json page, co_await client.get(target));
    if (array_of(page, kind).empty()) co_return after;
    std::string text;
    for (const Json& item : array_of(page, kind)) {
      text += options.json ? render_json(item) : render(item);
      after = number_of(item, "id");
    }
    print(text);
  }
}

}  // namespace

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
  const Render render = render_event;
  std::int64_t last = 0;
  for (;;) {
    // The state is read first, so that a jail's last events are printed before its end is acted on.
    const auto sandbox = co_await client.get(sandbox_path(options.name));
    if (!sandbox && last > 0 && sandbox.error().kind == Fault::NotFound) co_return 0;
    if (!sandbox) co_return sandbox.error();
    CO_ASSIGN(last, co_await print_pages(client, options, "events", last, render));
    if (!options.follow || text_of(*sandbox, "state") == "stopped") co_return 0;
    co_await sleep_for(200ms);
  }
}

Outcome history_command(Client& client, const Options& options) {
  if (options.request_of_turn > 0) {
    const std::string target =
        sandbox_path(options.name, fmt::format("/turns/{}/request", options.request_of_turn));
    CO_ASSIGN(const http::Response response, co_await client.send("GET", target, ""));
    CO_ASSIGN(const std::string body, co_await http::read_whole(response.body.get(), 1024 * mib));
    print(isatty(STDOUT_FILENO) != 0 ? printable(body, "\n\t") + "\n" : body);
    co_return 0;
  }
  const Render render = [&](const Json& turn) { return render_turn(turn, options.full); };
  CO_ASSIGN(const std::int64_t last, co_await print_pages(client, options, "turns", 0, render));
  if (last == 0 && !options.json) say(fmt::format("{} has no turns yet", options.name));
  co_return 0;
}

}  // namespace paddock::cli
