#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "policy/rule.h"

namespace paddock::policy {

class TomlTable;
struct Profile;

// A stdio server that the daemon runs in a jail of its own.
struct McpServer {
  Strings command;
  std::string profile;  // TOML: what that jail may do
  bool operator==(const McpServer&) const = default;
};

struct Mcp {
  // Where MCP over HTTP is looked for. Unset: on ports 80 and 443 of every host, if the profile has
  // any [[tools]].
  std::optional<std::vector<Rule>> hosts;
  std::map<std::string, McpServer> servers;
  bool operator==(const Mcp&) const = default;
};

void read_mcp(TomlTable& table, Mcp& mcp);

// Whether requests to the endpoint must be inspected for tool calls.
bool may_serve_mcp(const Profile& profile, const Endpoint& endpoint);

}  // namespace paddock::policy
