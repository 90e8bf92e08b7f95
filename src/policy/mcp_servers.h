#pragma once

#include "policy/profile.h"

namespace paddock::policy {

inline constexpr size_t max_mcp_servers = 16;
inline constexpr size_t max_server_name = 24;

// Reads the tables that say what any jail may do: limits, files, network, credentials and env.
void read_jail_tables(TomlTable& table, Profile& profile);

// The layers of a local server's jail. What is hidden from the agent is hidden from it too.
std::vector<Layer> server_layers(const Profile& agent, const std::string& name);

// What the jail of each local server may do.
std::vector<Profile> server_profiles(const Profile& agent);

}  // namespace paddock::policy
