#include "cli/lookups.h"

#include <algorithm>

#include "base/process.h"
#include "base/state_folder.h"

namespace paddock::cli {
namespace {

// Enough to find the user's settings and keyring. Their PATH may lead into the project.
StringMap lookup_environment() {
  StringMap environment{{"HOME", home_folder()}, {"PATH", "/usr/local/bin:/usr/bin:/bin"}};
  for (const char* name : {"XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}) {
    if (std::string value = environment_variable(name); !value.empty())
      environment[name] = std::move(value);
  }
  return environment;
}

}  // namespace

StringMap look_up_secrets(const policy::Profile& profile, const StringMap& given) {
  StringMap found;
  // An env file may have the variable, with a narrower secret.
  if (!profile.personal.enabled || !profile.files.env.empty()) return found;
  const auto is_given = [&](const std::string& name) { return given.contains(name); };
  for (const auto& [name, credential] : profile.credentials) {
    const std::string& variable = credential.from.locator;
    const auto lookup = profile.personal.lookups.find(variable);
    if (credential.from.kind != "env" || lookup == profile.personal.lookups.end() ||
        is_given(variable) || std::ranges::any_of(lookup->second.unless, is_given))
      continue;
    // Away from the project, whose settings the agent may have written.
    const auto output =
        output_of({"env", "-C", "/", "timeout", "20", "sh", "-c", lookup->second.command},
                  lookup_environment());
    if (output && !trim(*output).empty()) found[variable] = trim(*output);
  }
  return found;
}

}  // namespace paddock::cli
