#include "policy/daemon_config.h"

#include <pwd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "policy/fields.h"
#include "policy/loader.h"
#include "policy/mcp_servers.h"
#include "policy/url.h"

namespace paddock::policy {
namespace {

void read_daily_caps(TomlTable& table, DailyCaps& caps) {
  table.count("max_daily_tokens", caps.tokens);
  table.amount("max_daily_cost_usd", caps.cost_usd);
}

TomlTable::Accept path_into(std::string& out) {
  return [&out](const std::string& text) -> Status {
    out = text;
    if (text.starts_with('/')) return done;
    return fail("write an absolute path");
  };
}

void read_announcements(TomlTable& table, Announcements& settings) {
  table.list("command", into(settings.command));
  table.string("webhook", [&](const std::string& text) -> Status {
    settings.webhook = trim(text);
    TRY(Url::parse(settings.webhook));
    return done;
  });
  table.string("webhook_secret_file", path_into(settings.webhook_secret_file));
}

void read_daemon(TomlTable& table, DaemonConfig& config) {
  table.duration("idle_exit", config.idle_exit);
  table.duration("keep_history", config.keep_history);
  read_daily_caps(table, config.daily);
  table.string("launcher", path_into(config.launcher));
  table.string("socket", path_into(config.socket));
  table.string("proxy", [&](const std::string& text) -> Status {
    config.proxy = text;
    if (!text.empty()) TRY(UpstreamProxy::parse(text));
    return done;
  });
  table.list("no_proxy", into(config.no_proxy));
  table.list("extra_cas", [&](const std::string& text) {
    return path_into(config.extra_cas.emplace_back())(text);
  });
  table.string("metrics", [&](const std::string& text) -> Status {
    ASSIGN(const Endpoint endpoint, parse_endpoint(text, 0));
    config.metrics = endpoint;
    if (endpoint.port != 0 && Address::parse(endpoint.host)) return done;
    return fail(R"(write an address and a port, like "127.0.0.1:9464")");
  });
}

Result<std::vector<Layer>> load_profile(const std::string& target, const std::string& folder) {
  Loader loader("/nonexistent");
  TRY(loader.add(is_preset(target) ? target : join_path(folder, target)));
  ASSIGN(const Profile profile, combine(loader.layers()));
  TRY(TomlTable::read_document(file.name, file.text, [&](TomlTable& root) {
    root.table("daemon", [&](TomlTable& table) { read_daemon(table, config); });
    root.table("llm", [&](TomlTable& table) { read_prices(table, config.prices); });
    root.table("profiles", [&](TomlTable& table) {
      for (const std::string& name : table.keys()) {
        table.string(name,
                     [&, &layers = config.profiles[name]](const std::string& target) -> Status {
                       ASSIGN(layers, load_profile(target, parent_of(file.name)));
                       return done;
                     });
      }
    });
    root.table("callers", [&](TomlTable& table) {
      for (const std::string& name : table.keys()) {
        table.table(name, [&](TomlTable& entry) {
          config.callers.emplace(name, read_caller(entry, config, table.keys()));
        });
      }
    });
    root.table("approvals",
               [&](TomlTable& table) { read_announcements(table, config.announcements); });
    read_audit_config(root, config);
    read_api_config(root, config);
read_storage_config(root, config);
read_snapshot_config(root, config);
read_pool_config(root, config);
    if (!config.is_service() && (root.has("callers") || root.has("profiles"))) {
      root.problem("daemon",
                   "[callers] and [profiles] are for a service; add launcher = \"SOCKET\"");
    }
  }));
  return config;
}

}  // namespace paddock::policy
