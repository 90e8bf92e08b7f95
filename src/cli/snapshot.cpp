#include "cli/client.h"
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

Outcome build_snapshot(Client& client, const std::string& name) {
  say(fmt::format("building {}", name));
  const Json nothing = JsonObject();
  CO_ASSIGN(const Json built, co_await client.post(path_of_snapshot(name) + "/build", nothing));
  print(printable(text_of(built, "output"), "\n\t"));
  const std::string error = text_of(built, "error");
  if (error.empty()) {
    say(fmt::format("{0} is built; a profile uses it with files.snapshot = \"{0}\"", name));
    co_return 0;
  }
  say(error);
  if (!text_of(built, "build").empty()) say("the last good build stays in use");
  co_return 1;
}

Outcome list_snapshots(Client& client, const bool& json) {
  CO_ASSIGN(const Json listing, co_await client.get("/v1/snapshots"));
  std::vector<Strings> rows{{"NAME", "BUILT", "STATE"}};
  for (const Json& snapshot : array_of(listing, "snapshots")) {
    if (json) print(render_json(snapshot));
    const std::string built = text_of(snapshot, "built_at");
    rows.push_back({printable(text_of(snapshot, "name")),
                    built.empty() ? "-" : built.substr(0, 16) + "Z", state_of(snapshot)});
  }
  if (!json) print(table(rows));
  co_return 0;
}

Outcome remove_snapshot(Client& client, const std::string& name) {
  CO_TRY(co_await client.call("DELETE", path_of_snapshot(name), ""));
  co_return 0;
}

Command snapshot_build_command() {
  const auto name = std::make_shared<std::string>();
  return {.name = "build",
          .summary = "Build a snapshot now",
          .parameters = {Parameter{"name", name.get(), "The snapshot"}.required()},
          .action = with_daemon(build_snapshot, name)};
}

Command snapshot_list_command() {
  const auto json = std::make_shared<bool>();
  return {.name = "ls",
          .summary = "List the snapshots",
          .parameters = {json_flag(json.get())},
          .action = with_daemon(list_snapshots, json)};
}

Command snapshot_remove_command() {
  const auto name = std::make_shared<std::string>();
  return {.name = "rm",
          .summary = "Delete a snapshot's builds",
          .parameters = {Parameter{"name", name.get(), "The snapshot"}.required()},
          .action = with_daemon(remove_snapshot, name)};
}

}  // namespace

Command snapshot_command() {
  return {.name = "snapshot",
          .summary = "Manage prepared bases",
          .usage = "snapshot build|ls|rm",
          .subcommands = {snapshot_build_command(), snapshot_list_command(),
                          snapshot_remove_command()}};
}

}  // namespace paddock::cli
