#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "policy/profile.h"

// The profiles that ship in the binary, from config/presets.

namespace paddock::policy {

// Each one's text, by name.
const StringMap& presets();
bool is_preset(const std::string& name);

// What lies beneath every profile. No sandbox stores it, and no `extends` can name it.
Layer common_layer();
// What `paddock doctor --provider` sends to each provider.
Layer checks_layer();
// The kinds of secret that are known without a profile.
Layer secrets_layer();
// The layouts of the version and package managers that are known without a profile.
Layer toolchains_layer();
// What the agents' tools do. Only a jail with tool rules needs it.
Layer tools_layer();

// The table [agent] of each preset that can run one unattended.
std::map<std::string, Agent> preset_agents();

// The preset that has the command among its `agent.commands`.
std::optional<std::string> preset_for(std::string_view command);

}  // namespace paddock::policy
