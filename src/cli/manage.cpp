#include "cli/commands.h"
#include "cli/output.h"

namespace paddock::cli {
namespace {

// One name that fails does not spare the others.
Outcome for_each_name(Client& client, const Options& options, std::string method, std::string rest,
                      std::string body) {
  int code = 0;
  for (const std::string& name : options.names) {
    const auto reply = co_await client.call(method, sandbox_path(name, rest), body);
    if (reply) continue;
    say(reply.error().message);
    code = exit_own_failure;
  }
  co_return code;
}

}  // namespace

Outcome stop_command(Client& client, const Options& options) {
  Duration grace = 0ms;
  if (!options.force) {
    CO_ASSIGN(grace, parse_duration(options.grace));
  }
  const std::string body = to_text(JsonObject{{"grace_ms", grace.count()}});
  co_return co_await for_each_name(client, options, "POST", "/stop", body);
}

Outcome remove_command(Client& client, const Options& options) {
  return for_each_name(client, options, "DELETE", options.force ? "?force=1" : "", "");
}

Outcome forget_command(Client& client, const Options& options) {
  return for_each_name(client, options, "DELETE", "/turns", "");
}

Outcome freeze_command(Client& client, const Options& options) {
  return for_each_name(client, options, "POST", "/freeze", "");
}

Outcome thaw_command(Client& client, const Options& options) {
  return for_each_name(client, options, "POST", "/thaw", "");
}

Outcome allow_command(Client& client, const Options& options) {
  const Json rules = JsonObject{{"rules", to_json(options.rules)}};
  CO_ASSIGN(const Json reply, co_await client.post(sandbox_path(options.name, "/allow"), rules));
  for (const std::string& notice : strings_of(reply, "notices")) say(notice);
  co_return 0;
}

Outcome publish_command(Client& client, const Options& options) {
  for (const std::string& port : options.publish) {
    const Json request = JsonObject{{"port", port}};
    CO_TRY(co_await client.post(sandbox_path(options.name, "/publish"), request));
  }
  co_return 0;
}

}  // namespace paddock::cli
