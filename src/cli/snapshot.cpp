#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

std::string state_of(const contract::Snapshot& snapshot) {
  if (snapshot.building) return "building";
  if (!snapshot.configured) return "no longer configured";
  if (snapshot.error) return "the last build failed: " + printable(shorten(*snapshot.error, 200));
  return snapshot.build ? "ready" : "not built";
}

Outcome build_snapshot(Client& client, const std::string& name) {
  say(fmt::format("building {}", name));
  CO_ASSIGN(const auto built, co_await client.call(routes::build_snapshot(name)));
  print(printable(built.output, "\n\t"));
  if (!built.error) {
    say(fmt::format("{0} is built; a profile uses it with files.snapshot = \"{0}\"", name));
    co_return 0;
  }
  say(*built.error);
  if (built.build) say("the last good build stays in use");
  co_return 1;
}

Outcome list_snapshots(Client& client, const bool& json) {
  CO_ASSIGN(const auto listing, co_await client.call(routes::list_snapshots()));
  std::vector<Strings> rows{{"NAME", "BUILT", "STATE"}};
  for (const contract::Snapshot& snapshot : listing.snapshots) {
    if (json) print(render_json(snapshot));
    const std::string built = snapshot.built_at.value_or("");
    rows.push_back({printable(snapshot.name), built.empty() ? "-" : built.substr(0, 16) + "Z",
                    state_of(snapshot)});
  }
  if (!json) print(table(rows));
  co_return 0;
}

Outcome remove_snapshot(Client& client, const std::string& name) {
  CO_TRY(co_await client.call(routes::remove_snapshot(name)));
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
