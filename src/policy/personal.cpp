#include "policy/personal.h"

#include <algorithm>

#include "policy/fields.h"

namespace paddock::policy {

bool Personal::asks_for(std::string_view variable) const {
  const auto fits = [&](const std::string& glob) { return matches_glob(glob, variable); };
  return enabled && std::ranges::any_of(variables, fits);
}

void read_personal(TomlTable& table, Personal& personal) {
  table.flag("enabled", personal.enabled);
  table.list("variables", into(personal.variables));
  table.table("toolchains", [&](TomlTable& inner) { read_toolchains(inner, personal.toolchains); });
  for (const auto& [name, toolchain] : personal.toolchains) {
    for (const std::string& variable : toolchain.variables()) {
      if (!contains(personal.variables, variable)) personal.variables.push_back(variable);
    }
  }
  table.table("lookups", [&](TomlTable& lookups) {
    for (const std::string& variable : lookups.keys()) {
      lookups.table(variable, [&](TomlTable& entry) {
        entry.string("command", personal.lookups[variable].command);
        entry.list("unless", into(personal.lookups[variable].unless));
      });
    }
  });
}

}  // namespace paddock::policy
