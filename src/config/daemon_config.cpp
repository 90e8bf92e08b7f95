#include "config/daemon_config.h"

#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/log.h"
#include "policy/catalogue.h"
#include "policy/fields.h"
#include "policy/mcp_servers.h"
#include "policy/url.h"
#include "profiles/loader.h"
#include "profiles/providers.h"
#include "profiles/skills.h"

namespace paddock::config {
namespace {

void read_daily_caps(policy::TomlTable& table, DailyCaps& caps) {
  table.count("max_daily_tokens", caps.tokens);
  table.amount("max_daily_cost_usd", caps.cost_usd);
}

policy::TomlTable::Accept path_into(std::string& out) {
  return [&out](const std::string& text) -> Status {
    out = text;
    if (text.starts_with('/')) return done;
    return fail("write an absolute path");
  };
}

void read_announcements(policy::TomlTable& table, Announcements& settings) {
  table.list("command", policy::into(settings.command));
  table.string("webhook", [&](const std::string& text) -> Status {
    settings.webhook = trim(text);
    TRY(policy::Url::parse(settings.webhook));
    return done;
  });
  table.string("webhook_secret_file", path_into(settings.webhook_secret_file));
}

void read_daemon(policy::TomlTable& table, DaemonConfig& config) {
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
  table.list("no_proxy", policy::into(config.no_proxy));
  table.list("extra_cas", [&](const std::string& text) {
    return path_into(config.extra_cas.emplace_back())(text);
  });
  table.string("metrics", [&](const std::string& text) -> Status {
    ASSIGN(const policy::Endpoint endpoint, policy::parse_endpoint(text, 0));
    config.metrics = endpoint;
    if (endpoint.port != 0 && Address::parse(endpoint.host)) return done;
    return fail(R"(write an address and a port, like "127.0.0.1:9464")");
  });
}

Status check_for_service(const std::vector<policy::Layer>& layers) {
  ASSIGN(const policy::Profile profile, policy::combine(layers));
  TRY(profiles::find_skills(profile.skills));
  // A service's jail must be able to change nothing that another caller's can see.
  std::vector<policy::Profile> jails = policy::server_profiles(profile);
  jails.push_back(profile);
  for (const policy::Profile& jail : jails) {
    if (!jail.files.write.empty()) return fail("a service's profile cannot use files.write");
    for (const std::string& path : jail.files.read) {
      if (!path.starts_with('/'))
        return fail("files.read takes absolute paths in a service's profile");
    }
  }
  return done;
}

// A profile is a preset, a file, or a table of its own.
void read_profiles(policy::TomlTable& table, const std::string& file, DaemonConfig& config) {
  StringMap tables;
  for (const std::string& name : table.keys()) {
    if (table.is_table(name))
      table.peek(name, [&](policy::TomlTable& one) { tables[name] = one.text_without(""); });
  }
  for (const std::string& name : table.keys()) {
    profiles::Loader loader("/nonexistent");
    std::vector<policy::Layer>& layers = config.profiles[name];
    if (!tables.contains(name)) {
      table.string(name, [&](const std::string& target) -> Status {
        TRY(loader.add_from(file, tables, target));
        layers = loader.layers();
        TRY(profiles::add_providers(layers, {}));
        return check_for_service(layers);
      });
      continue;
    }
    Status loaded = loader.add_from(file, tables, name);
    layers = loader.layers();
    if (loaded) loaded = profiles::add_providers(layers, {});
    const auto own = std::ranges::find(layers, tables.at(name), &policy::Layer::text);
    auto below = loaded ? policy::combine({layers.begin(), own}) : loaded.error();
    const size_t problems = table.problems();
    if (below)
      table.table(name, [&](policy::TomlTable& one) {
        policy::read_profile_table(one, own->name, *below);
      });
    loaded = below ? check_for_service(layers) : below.error();
    if (!loaded && table.problems() == problems) table.reject(name, loaded.error().message);
  }
}

void read_pool(policy::TomlTable& table, DaemonConfig& config) {
  constexpr std::int64_t most = 64;
  for (const std::string& name : table.keys()) {
    std::optional<std::int64_t> size;
    table.count(name, size);
    if (!config.is_service() || !config.profiles.contains(name))
      table.problem(name, "is not in the [profiles] of a service");
    if (size > most) table.problem(name, fmt::format("may be {} at most", most));
    config.pool[name] = size.value_or(0);
  }
}

Result<std::uint32_t> uid_of(const std::string& user) {
  if (const auto number = parse_number(user); number && *number < UINT32_MAX) {
    return static_cast<std::uint32_t>(*number);
  }
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return fail("there is no user \"{}\"; write a login name or a uid", user);
  return found->pw_uid;
}

Caller read_caller(policy::TomlTable& table, const DaemonConfig& config, const Strings& names) {
  Caller caller;
  table.string("user", [&](const std::string& text) -> Status {
    ASSIGN(caller.uid, uid_of(text));
    return done;
  });
  table.string("token_sha256", [&](const std::string& text) -> Status {
    caller.token_sha256 = lower(trim(text));
    const std::string& digits = caller.token_sha256;
    if (digits.size() == 64 && digits.find_first_not_of("0123456789abcdef") == std::string::npos)
      return done;
    return fail("write the 64 hex digits of `printf %s TOKEN | sha256sum`");
  });
  table.list("profiles", [&](const std::string& name) -> Status {
    caller.profiles.push_back(name);
    if (config.profiles.contains(name)) return done;
    return fail("\"{}\" is not in [profiles]; add it there", name);
  });
  table.list("approves", [&](const std::string& name) -> Status {
    caller.approves.push_back(name);
    if (name == "*" || contains(names, name)) return done;
    return fail("\"{}\" is not in [callers]", name);
  });
  table.ports("publish", caller.publish);
  table.count("max_sandboxes", caller.max_sandboxes);
  table.count("max_running", caller.max_running);
  table.size("max_disk", caller.max_disk);
  table.flag("operator", caller.is_operator);
  caller.daily = config.daily;
  read_daily_caps(table, caller.daily);
  if (!table.has("user") && !table.has("token_sha256")) {
    table.problem("user", R"(is missing; add user = "NAME", or a token_sha256)");
  }
  for (const auto& [name, other] : config.callers) {
    if ((caller.uid && caller.uid == other.uid) ||
        (!caller.token_sha256.empty() && caller.token_sha256 == other.token_sha256)) {
      table.problem("user", fmt::format("has the same user or token as {}; merge the two", name));
    }
  }
  return caller;
}

// A catalogue has no date but its file's.
Status take_catalogue(const std::string& path, DaemonConfig& config) {
  ASSIGN(const std::string text, read_file(path, policy::max_catalogue_bytes));
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return fail("{} has gone", path);
  const std::string day = format_time(facts.st_mtime * std::int64_t{1000}).substr(0, 10);
  policy::PriceList list = policy::PriceList::shipped();
  const auto listings = policy::read_catalogue(text, list.providers(), day);
  if (!listings) return listings.error().within(path);
  list.update(*listings);
  config.price_list = std::make_shared<const policy::PriceList>(std::move(list));
  return done;
}

void read_pricing(policy::TomlTable& table, const std::string& file, DaemonConfig& config) {
  policy::read_prices(table, config.prices);
  table.string("catalogue", [&](const std::string& path) {
    return take_catalogue(join_path(parent_of(file), path), config);
  });
}

}  // namespace

Result<std::vector<policy::Layer>> DaemonConfig::granted(const std::string& caller,
                                                         const std::string& name) const {
  const auto found = callers.find(caller);
  const Strings grants = found != callers.end() ? found->second.profiles : Strings();
  if (!contains(grants, name)) {
    return fail(Fault::Denied, "that profile is not granted to {}, who may use: {}", caller,
                grants.empty() ? "none" : join(grants, ", "));
  }
  return profiles.at(name);
}

Result<std::optional<UpstreamProxy>> DaemonConfig::upstream_proxy(
    const StringMap& environment) const {
  const auto first_of = [&](const Strings& names) {
    for (const std::string& name : names) {
      const auto found = environment.find(name);
      if (found != environment.end() && !found->second.empty()) return found->second;
    }
    return std::string();
  };
  const std::string url = proxy.value_or(first_of({"https_proxy", "HTTPS_PROXY"}));
  if (url.empty()) return std::nullopt;
  auto parsed = UpstreamProxy::parse(url);
  if (!parsed) return parsed.error().within(R"(HTTPS_PROXY, unless daemon.toml has proxy = "")");
  parsed->direct = split(join(no_proxy, ",") + "," + first_of({"no_proxy", "NO_PROXY"}), ", \t");
  return *parsed;
}

DailyCaps DaemonConfig::daily_caps_of(const std::string& caller) const {
  const auto found = callers.find(caller);
  return found != callers.end() ? found->second.daily : daily;
}

std::optional<std::int64_t> DaemonConfig::max_disk_of(const std::string& caller) const {
  const auto found = callers.find(caller);
  return found != callers.end() ? found->second.max_disk : std::nullopt;
}

bool DaemonConfig::is_operator(const std::string& caller) const {
  const auto found = callers.find(caller);
  return found != callers.end() && found->second.is_operator;
}

bool is_daemon_config(const policy::Layer& file) {
  bool found = false;
  ignore(policy::TomlTable::read_document(file.name, file.text, [&](policy::TomlTable& root) {
    found = root.has("daemon") || root.has("audit") || root.has("api") || root.has("ports") ||
            root.has("tokens") || root.has("e2b") || root.has("snapshots") || root.has("pool") ||
            root.has("slack") || root.has("webhooks") || root.has("schedules") ||
            root.has("callers") || root.has("profiles") || root.has("triggers");
    root.table("agent", [&](policy::TomlTable& table) {
      found = found || table.has("caller") || table.has("preset") || table.has("model") ||
              table.has("command");
    });
    root.table("llm", [&](policy::TomlTable& table) { found = found || table.has("catalogue"); });
    root.table("storage", [&](policy::TomlTable& table) { found = found || table.has("bucket"); });
    root.table("approvals", [&](policy::TomlTable& table) {
      found = found || table.has("command") || table.has("webhook");
    });
  }));
  return found;
}

Result<DaemonConfig> parse_daemon_config(const policy::Layer& file) {
  DaemonConfig config;
  TRY(policy::TomlTable::read_document(file.name, file.text, [&](policy::TomlTable& root) {
    root.table("daemon", [&](policy::TomlTable& table) { read_daemon(table, config); });
    root.table("llm", [&](policy::TomlTable& table) { read_pricing(table, file.name, config); });
    root.table("profiles",
               [&](policy::TomlTable& table) { read_profiles(table, file.name, config); });
    root.table("callers", [&](policy::TomlTable& table) {
      for (const std::string& name : table.keys()) {
        table.table(name, [&](policy::TomlTable& entry) {
          config.callers.emplace(name, read_caller(entry, config, table.keys()));
        });
      }
    });
    root.table("approvals",
               [&](policy::TomlTable& table) { read_announcements(table, config.announcements); });
    read_audit_config(root, config);
    read_api_config(root, config);
    read_e2b_config(root, config);
    read_storage_config(root, config);
    read_snapshot_config(root, parent_of(file.name), config.snapshots);
    root.table("pool", [&](policy::TomlTable& table) { read_pool(table, config); });
    read_trigger_config(root, config);
    read_ports_config(root, config);
    if (!config.is_service() && root.has("callers")) {
      root.problem("daemon", "[callers] is for a service; add launcher = \"SOCKET\"");
    }
  }));
  return config;
}

}  // namespace paddock::config
