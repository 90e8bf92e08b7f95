#include "policy/profile.h"

#include "base/files.h"
#include "policy/decision.h"
#include "policy/fields.h"
#include "policy/logins.h"
#include "policy/mcp_servers.h"
#include "policy/presets.h"
#include "policy/provider_checks.h"

namespace paddock::policy {
namespace {

using Accept = TomlTable::Accept;

Accept paths_into(Strings& list) {
  return [&list](const std::string& text) -> Status {
    if (text.starts_with('$') ||
        (text.starts_with('~') && text != "~" && !text.starts_with("~/"))) {
      return fail(R"("{}" is not expanded; start with "~/" or write the whole path)", text);
    }
    return into(list)(text);
  };
}

void read_limits(TomlTable& table, Limits& limits) {
  table.size("memory", limits.memory);
  table.amount("cpus", limits.cpus);
  table.count("pids", limits.pids);
  table.size("disk", limits.disk);
  table.size("output", limits.output);
  table.duration("time", limits.time);
  table.duration("idle", limits.idle);
  table.duration("ttl", limits.ttl);
}

void read_files(TomlTable& table, Files& files) {
  table.choice("mode", {"direct", "copy"}, files.mode);
  table.list("read", paths_into(files.read));
  table.list("write", paths_into(files.write));
  table.list("hide", paths_into(files.hide));
  table.list("cache", paths_into(files.cache));
  table.list("env", [&](const std::string& text) -> Status {
    TRY(paths_into(files.env)(text));
    files.hide.push_back(contains(text, "/") ? text : "./" + text);
    return done;
  });
  table.string("snapshot", [&](const std::string& name) {
    files.snapshot = name;
    return name.empty() ? done : check_snapshot_name(name);
  });
  table.list("show_env", into(files.show_env));
}

void read_network(TomlTable& table, Network& network) {
  table.list("allow", rules_into(network.allow));
  table.list("ask", rules_into(network.ask));
  table.list("deny", rules_into(network.deny));
  table.list("graphql_reads", rules_into(network.graphql_reads));
  table.ports("forward", network.forward);
  if (network.forward.size() > max_forwarded_ports) {
    table.problem("forward", fmt::format("name at most {} ports", max_forwarded_ports));
  }
  table.choice("unlisted", {"deny", "ask"}, network.unlisted);
  table.list("private", [&](const std::string& text) -> Status {
    ASSIGN(const AddressRange range, AddressRange::parse(trim(text)));
    network.private_ranges.push_back(range);
    return done;
  });
  table.table("rate_limits",
              [&](TomlTable& limits) { read_rate_limits(limits, network.rate_limits); });
}

void read_environment(TomlTable& table, StringMap& env) {
  for (const std::string& name : table.keys()) {
    table.string(name, [&](const std::string& text) -> Status {
      if (text.find('\0') != std::string::npos) return fail("remove the NUL from the value");
      env[name] = text;
      return check_variable_name(name);
    });
  }
}

void read_llm(TomlTable& table, Llm& llm) {
  const auto optional_list = [&](std::string_view key, std::optional<Strings>& list) {
    Strings items = list.value_or(Strings());
    table.list(key, into(items));
    if (table.has(key)) list = items;
  };
  table.list("hosts", hosts_into(llm.hosts));
  table.list("known_hosts", into(llm.known_hosts));
  optional_list("models", llm.models);
  optional_list("hosted_tools", llm.hosted_tools);
  table.count("max_turns", llm.max_turns);
  table.count("max_total_tokens", llm.max_total_tokens);
  table.amount("max_cost_usd", llm.max_cost_usd);
  table.list("unmetered", rules_into(llm.unmetered));
  check_provider_checks(table);
  read_prices(table, llm.prices);
}

void read_oversight(TomlTable& root, Oversight& oversight) {
  root.table("approvals", [&](TomlTable& table) {
    std::optional<Duration> timeout;
    table.duration("timeout", timeout);
    if (timeout > 24h) table.problem("timeout", "write at most 24h");
    oversight.approval_timeout = timeout.value_or(oversight.approval_timeout);
  });
  root.table("refusals", [&](TomlTable& table) {
    table.string("limit", [&](const std::string& text) -> Status {
      ASSIGN(oversight.max_refusals, Rate::parse(text));
      return done;
    });
    table.choice("action", {"freeze", "stop"}, oversight.on_refusals);
    if (table.has("action") && !oversight.max_refusals && !table.has("limit"))
      table.problem("limit", R"(is missing; add limit = "20/min")");
  });
}

// A push over SSH is encrypted from end to end, and would pass by the limit.
Status check_no_ssh(const Profile& profile, const std::string& host) {
  std::string way;
  if (const Decision ssh = decide_connection(profile, {host, 22}); ssh.allowed) {
    way = fmt::format("the rule \"{}\"", ssh.rule);
  }
  for (const auto& [name, credential] : profile.credentials) {
    for (const Rule& rule : credential.hosts) {
      const Endpoint endpoint{host, rule.port == 0 ? std::uint16_t{443} : rule.port};
      if (!credential.is_for_http() && rule.covers(endpoint)) way = "the credential " + name;
    }
  }
  if (way.empty()) return done;
  return fail(Fault::Invalid,
              "git.push: pushes to {} cannot be limited while {} lets SSH reach it; remove that, "
              "and push over https",
              host, way);
}

void read_skills(TomlTable& table, const std::string& file, Strings& skills) {
  table.list("use", [&](const std::string& text) -> Status {
    if (text.starts_with('~') || (!text.starts_with('/') && !file.starts_with('/')))
      return fail("write an absolute path, or in a file, a path from that file's folder");
    return into(skills)(join_path(parent_of(file), text));
  });
}

// A slip in one would let the method through. A pattern may well be for methods yet to come.
Status check_restrictions(const Integrations& integrations) {
  Strings names;
  for (const auto& [prefix, service] : integrations.services) {
    for (const auto& [name, method] : service.methods)
      names.push_back(fmt::format("{}.{}", prefix, name));
  }
  for (const Strings* globs : {&integrations.ask, &integrations.deny}) {
    for (const std::string& glob : *globs) {
      if (contains(glob, "*") ? split(glob, ".").size() <= 2 : contains(names, glob)) continue;
      const auto guess = nearest(glob, names);
      return fail(Fault::Invalid, "services: no method is called {}{}", printable(glob),
                  guess ? fmt::format("; did you mean {}?", *guess) : "");
    }
  }
  return done;
}

// A secret that no permitted method needs is not even read.
void drop_unused_credentials(Profile& profile) {
  const auto permitted = profile.integrations.permitted();
  std::erase_if(profile.credentials, [&](const auto& entry) {
    const std::string start = entry.second.service + ".";
    const auto next = permitted.lower_bound(start);
    return start != "." && (next == permitted.end() || !next->first.starts_with(start));
  });
}

// The rest of that table is only checked: profiles/providers.h turns it into layers.
void read_replaced_hosts(TomlTable& table, Profile& profile) {
  Provider provider;
  read_provider(table, provider);
  for (const std::string& host : provider.replaces) {
    std::erase_if(profile.network.allow,
                  [&](const Rule& rule) { return rule.host == host && !rule.needs_request(); });
    profile.llm.replaced_hosts.push_back(host);
  }
}

// An agent that had such a key's placeholder would offer it to the other provider.
void drop_replaced_credentials(Profile& profile) {
  const auto is_replaced = [&](const Rule& rule) {
    return contains(profile.llm.replaced_hosts, rule.host) &&
           std::ranges::count(profile.network.allow, rule) == 0;
  };
  std::erase_if(profile.credentials, [&](const auto& entry) {
    return !entry.second.hosts.empty() && std::ranges::all_of(entry.second.hosts, is_replaced);
  });
}

void read_layer(TomlTable& root, const std::string& name, Profile& profile, Strings& push_places) {
  std::optional<std::int64_t> version;
  root.count("version", version);
  if (version > 1) root.problem("version", "this release reads version 1; upgrade Paddock");
  Strings followed;
  root.list("extends", into(followed));
  root.table("provider", [&](TomlTable& table) { read_replaced_hosts(table, profile); });
  read_jail_tables(root, profile);
  root.table("git", [&](TomlTable& git) {
    git.table("push", [&](TomlTable& push) { read_push_rules(push, profile.pushes, push_places); });
  });
  root.table("personal", [&](TomlTable& table) { read_personal(table, profile.personal); });
  std::vector<Login> logins;  // only checked: the caller turns them into layers
  root.table("logins", [&](TomlTable& table) { read_logins(table, logins); });
  root.table("secrets", [&](TomlTable& table) { read_secret_rules(table, profile.secrets); });
  root.table("llm", [&](TomlTable& table) { read_llm(table, profile.llm); });
  root.table("mcp", [&](TomlTable& table) { read_mcp(table, profile.mcp); });
  read_oversight(root, profile.oversight);
  root.table("checkpoints",
             [&](TomlTable& table) { read_checkpointing(table, profile.checkpoints); });
  root.table("storage", [&](TomlTable& table) {
    table.flag("presign", profile.storage.presign);
    table.flag("sync", profile.storage.sync);
  });
  std::vector<ToolRule> tools;
  root.tables("tools", [&](TomlTable& table) { tools.push_back(read_tool_rule(table)); });
  profile.tools.insert(profile.tools.begin(), tools.begin(), tools.end());
  root.table("services", [&](TomlTable& table) {
    read_integrations(table, profile.integrations, profile.credentials);
  });
  root.table("skills", [&](TomlTable& table) { read_skills(table, name, profile.skills); });
  root.table("agent", [&](TomlTable& table) { read_agent(table, profile.agent); });
}

const Profile& common_profile() {
  static const Profile common = [] {
    const Layer layer = common_layer();
    Profile profile;
    const Status read = TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
      read_profile_table(root, layer.name, profile);
    });
    if (!read) panic(read.error().message);
    return profile;
  }();
  return common;
}

}  // namespace

void read_jail_tables(TomlTable& table, Profile& profile) {
  table.table("limits", [&](TomlTable& inner) { read_limits(inner, profile.limits); });
  table.table("files", [&](TomlTable& inner) {
    read_files(inner, profile.files);
    read_generation(inner, profile.generation);
  });
  table.table("network", [&](TomlTable& inner) { read_network(inner, profile.network); });
  table.table("credentials",
              [&](TomlTable& inner) { read_credentials(inner, profile.credentials); });
  table.table("env", [&](TomlTable& inner) { read_environment(inner, profile.env); });
  profile.generation.take_texts_from(profile.env);
}

void read_profile_table(TomlTable& table, const std::string& name, Profile& profile) {
  Strings push_places;
  read_layer(table, name, profile, push_places);
}

Result<Profile> combine(const std::vector<Layer>& layers) {
  Profile profile = common_profile();
  Strings push_places;
  for (const Layer& layer : layers) {
    TRY(TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
      read_layer(root, layer.name, profile, push_places);
    }));
  }
  TRY(check_restrictions(profile.integrations));
  drop_unused_credentials(profile);
  drop_replaced_credentials(profile);
  std::set<std::string> checked;
  for (size_t i = 0; i < profile.pushes.size(); ++i) {
    const std::string& host = profile.pushes[i].repository.host;
    if (!checked.insert(host).second) continue;
    if (const Status status = check_no_ssh(profile, host); !status) {
      return status.error().within(push_places[i]);
    }
  }
  return profile;
}

std::vector<Reference> references_of(const Layer& layer) {
  // Any problem in the layer is left for combine(), which reports them all together.
  std::vector<Reference> references;
  ignore(TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
    root.list("extends", [&](const std::string& text) -> Status {
      references.push_back({std::string(trim(text)), root.place("extends")});
      return done;
    });
  }));
  return references;
}

Result<Layer> allow_layer(const Strings& rules) {
  Layer layer{"--allow", "[network]\nallow = [\n"};
  for (const std::string& text : rules) {
    const auto rule = Rule::parse(text);
    if (!rule) return rule.error().within("bad rule");
    const std::string clean = rule->text();
    if (contains(clean, "'") || printable(clean) != clean) {
      return fail(Fault::Invalid, "bad rule: percent-encode quotes and controls in its path");
    }
    layer.text += fmt::format("  '{}',\n", clean);
  }
  layer.text += "]\n";
  return layer;
}

}  // namespace paddock::policy
