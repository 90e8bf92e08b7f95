#include "policy/mcp.h"

#include "base/json.h"
#include "policy/decision.h"
#include "policy/fields.h"
#include "policy/mcp_servers.h"

namespace paddock::policy {

namespace {

McpServer read_server(TomlTable& table) {
  McpServer server;
  table.list("command", [&](const std::string& word) -> Status {
    if (word.find('\0') != std::string::npos) return fail("remove the NUL");
    server.command.push_back(word);
    return done;
  });
  if (server.command.empty() || server.command[0].empty())
    table.problem("command", R"(names no program; write command = ["program", "argument"])");
  Profile jail;
  jail.files.mode.clear();
  read_jail_tables(table, jail);
  if (!jail.files.mode.empty() || !jail.files.env.empty())
    table.problem("files", "a server has no project of its own, so it takes no mode and no env");
  if (jail.limits.ttl) table.problem("limits", "a server has no ttl of its own");
  server.profile = table.text_without("command");
  return server;
}

void read_servers(TomlTable& table, Mcp& mcp) {
  for (const std::string& name : table.keys()) {
    if (!is_word(name, "-_") || name.size() > max_server_name) {
      table.reject(name, fmt::format("a server's name has up to {} letters, digits, '-' and '_'",
                                     max_server_name));
      continue;
    }
    if (name == services_server)
      table.problem(name, "that name is taken by the profile's [services]");
    table.table(name, [&](TomlTable& server) { mcp.servers[name] = read_server(server); });
    if (mcp.servers.size() > max_mcp_servers)
      table.problem(name, fmt::format("name at most {} servers", max_mcp_servers));
  }
}

}  // namespace

void read_mcp(TomlTable& table, Mcp& mcp) {
  std::vector<Rule> hosts = mcp.hosts.value_or(std::vector<Rule>());
  table.list("hosts", hosts_into(hosts));
  if (table.has("hosts")) mcp.hosts = hosts;
  table.table("servers", [&](TomlTable& servers) { read_servers(servers, mcp); });
}

std::vector<Layer> server_layers(const Profile& agent, const std::string& name) {
  // A list of strings is written the same in JSON and in TOML.
  std::string hidden = fmt::format("files.hide = {}\nsecrets.mask = {}\n",
                                   to_text(to_json(agent.files.hide)), agent.secrets.mask);
  for (const auto& [format, globs] : agent.secrets.files)
    hidden += fmt::format("secrets.files.{} = {}\n", format, to_text(to_json(globs)));
  return {{"hidden from the agent", hidden},
          {"mcp.servers." + name, agent.mcp.servers.at(name).profile}};
}

std::vector<Profile> server_profiles(const Profile& agent) {
  std::vector<Profile> profiles;
  for (const auto& [name, server] : agent.mcp.servers) {
    // One that cannot be read cannot be started either.
    if (auto profile = combine(server_layers(agent, name))) profiles.push_back(std::move(*profile));
  }
  return profiles;
}

bool may_serve_mcp(const Profile& profile, const Endpoint& endpoint) {
  if (profile.mcp.hosts) return covers(*profile.mcp.hosts, endpoint);
  return !profile.tools.empty() && (endpoint.port == 80 || endpoint.port == 443);
}

}  // namespace paddock::policy
