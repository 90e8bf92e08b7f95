#include "policy/presets.h"

#include "base/files.h"
#include "policy/toml_reader.h"

namespace paddock::policy {
namespace {

constexpr const char* checks_name = "_checks";
constexpr const char* common_name = "_common";
constexpr const char* secrets_name = "_secrets";
constexpr const char* toolchains_name = "_toolchains";
constexpr const char* tools_name = "_tools";

const StringMap& embedded_profiles() {
  static const StringMap all{
#include "generated/presets.inc"
  };
  return all;
}

Agent agent_in(const std::string& text) {
  Agent agent;
  // The other tables count as unknown here.
  ignore(TomlTable::read_document("", text, [&](TomlTable& root) {
    root.table("agent", [&](TomlTable& table) { read_agent(table, agent); });
  }));
  return agent;
}

}  // namespace

const StringMap& presets() {
  static const StringMap named = [] {
    StringMap all = embedded_profiles();
    all.erase(checks_name);
    all.erase(common_name);
    all.erase(secrets_name);
    all.erase(toolchains_name);
    all.erase(tools_name);
    return all;
  }();
  return named;
}

bool is_preset(const std::string& name) {
  return presets().contains(lower(name));
}

Layer common_layer() {
  return {fmt::format("preset {}", common_name), embedded_profiles().at(common_name)};
}

Layer checks_layer() {
  return {fmt::format("preset {}", checks_name), embedded_profiles().at(checks_name)};
}

Layer secrets_layer() {
  return {fmt::format("preset {}", secrets_name), embedded_profiles().at(secrets_name)};
}

Layer toolchains_layer() {
  return {fmt::format("preset {}", toolchains_name), embedded_profiles().at(toolchains_name)};
}

Layer tools_layer() {
  return {fmt::format("preset {}", tools_name), embedded_profiles().at(tools_name)};
}

std::map<std::string, Agent> preset_agents() {
  std::map<std::string, Agent> agents;
  for (const auto& [name, text] : presets()) {
    if (Agent agent = agent_in(text); !agent.run.empty()) agents.emplace(name, std::move(agent));
  }
  return agents;
}

std::optional<std::string> preset_for(std::string_view command) {
  const std::string program = name_of(command);
  for (const auto& [name, text] : presets()) {
    // Every start comes here, so a preset that does not even mention the program is not parsed.
    if (contains(text, to_quoted(program)) && contains(agent_in(text).commands, program))
      return name;
  }
  return std::nullopt;
}

}  // namespace paddock::policy
