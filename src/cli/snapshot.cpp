#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

std::string path_of_snapshot(const std::string& name) {
  return "/v1/snapshots/" + percent_encode(name);
}

std::string state_of(const Json& snapshot) {
  if (flag_of(snapshot, "building")) return "building";
  if (!flag_of(snapshot, "configured")) return "no longer configured";
  const std::string error = text_of(snapshot, "error");
  if (!error.empty()) return "the last build failed: " + printable(shorten(error, 200));
  return text_of(snapshot, "build").empty() ? "not built" : "ready";
}

}  // namespace

Outcome snapshot_build_command(Client& client, const Options& options) {
  say(fmt::format("building {}", options.name));
  const Json nothing = JsonObject();
  CO_ASSIGN(const Json built,
            co_await client.post(path_of_snapshot(options.name) + "/build", nothing));
  print(printable(text_of(built, "output"), "\n\t"));
  const std::string error = text_of(built, "error");
  if (error.empty()) {
    say(fmt::format("{0} is built; a profile uses it with files.snapshot = \"{0}\"", options.name));
    co_return 0;
  }
  say(error);
  if (!text_of(built, "build").empty()) say("the last good build stays in use");
  co_return 1;
}

Outcome snapshot_list_command(Client& client, const Options& options) {
  CO_ASSIGN(const Json listing, co_await client.get("/v1/snapshots"));
  std::vector<Strings> rows{{"NAME", "BUILT", "STATE"}};
  for (const Json& snapshot : array_of(listing, "snapshots")) {
    if (options.json) print(render_json(snapshot));
    const std::string built = text_of(snapshot, "built_at");
    rows.push_back({printable(text_of(snapshot, "name")),
                    built.empty() ? "-" : built.substr(0, 16) + "Z", state_of(snapshot)});
  }
  if (!options.json) print(table(rows));
  co_return 0;
}

Outcome snapshot_remove_command(Client& client, const Options& options) {
  CO_TRY(co_await client.call("DELETE", path_of_snapshot(options.name), ""));
  co_return 0;
}

}  // namespace paddock::cli
