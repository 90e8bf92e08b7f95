#include "cli/profiles.h"

#include <algorithm>

#include "base/files.h"
#include "base/process.h"
#include "base/secret.h"
#include "cli/allowances.h"
#include "cli/logins.h"
#include "cli/trust.h"
#include "cli/variables.h"
#include "policy/mcp_servers.h"
#include "policy/presets.h"
#include "profiles/providers.h"

namespace paddock::cli {
namespace {

// A variable that is unset here may still come from an env file.
bool sends_callers_key_to(const policy::Profile& profile, const std::string& host) {
  for (const auto& [name, credential] : profile.credentials) {
    if (std::ranges::count(credential.hosts, host, &policy::Rule::host) == 0) continue;
    for (const std::string& variable : credential.variables()) {
      if (!profile.files.env.empty() || !environment_variable(variable.c_str()).empty())
        return true;
    }
  }
  return false;
}

// A key that is meant for a gateway must not go to the provider because a variable was dropped.
Status check_base_url(const policy::Profile& profile) {
  for (const auto& [name, host] : profile.agent.base_urls) {
    const std::string url = environment_variable(name.c_str());
    const auto rule = policy::Rule::parse(url);
    if (url.empty() || profile.env.contains(name) || (rule && rule->host == host) ||
        !sends_callers_key_to(profile, host)) {
      continue;
    }
    return fail(
        "{0} is set here, but a jail would not get it and your key would go to {1}; "
        "unset it, or put the gateway in a profile with {0} under [env] and {1} in network.deny",
        name, host);
  }
  return done;
}

// What lies in the project is the agent's to write, so it is not where defaults are looked for.
std::string personal_file(const std::string& project) {
  const std::string named = environment_variable("XDG_CONFIG_HOME");
  const auto real = real_path(named);
  const bool usable = named.starts_with('/') && !is_within(real ? *real : named, project);
  return join_path(usable ? named : home_folder() + "/.config", "paddock/profile.toml");
}

// Links are left for the daemon to follow, which knows those that an agent could have made.
Result<policy::Layer> path_layer(std::string_view key, const std::string& typed) {
  ASSIGN(const std::string here, real_path("."));
  const std::string path = profiles::resolve_path(typed, home_folder(), here);
  if (typed.empty() || !exists(path)) return fail("--{}: there is no {}", key, to_quoted(typed));
  return policy::Layer{fmt::format("--{}", key),
                       fmt::format("files.{} = [{}]\n", key, to_text(Json(path)))};
}

StringMap flagged_variables(const ProfileOptions& options) {
  StringMap variables;
  for (const std::string& typed : options.variables) {
    const std::string name = typed.substr(0, typed.find('='));
    variables[name] =
        name == typed ? environment_variable(name.c_str()) : typed.substr(name.size() + 1);
  }
  return variables;
}

Status add_paths_and_variables(const ProfileOptions& options, std::vector<policy::Layer>& layers) {
  for (const std::string& path : options.readable) {
    ASSIGN(layers.emplace_back(), path_layer("read", path));
  }
  for (const std::string& path : options.writable) {
    ASSIGN(layers.emplace_back(), path_layer("write", path));
  }
  if (options.variables.empty()) return done;
  ASSIGN(const policy::Profile profile, policy::combine(layers));
  for (const std::string& variable : options.variables) {
    ASSIGN(layers.emplace_back(), variable_layer(variable, profile));
  }
  return done;
}

}  // namespace

bool ProfileOptions::adds_to_a_profile() const {
  return named.size() > 1 || !rules.empty() || !forward.empty() || !env_files.empty() ||
         !variables.empty() || !readable.empty() || !writable.empty();
}

Result<std::string> find_project(const std::string& named) {
  if (!named.empty()) return real_path(named);
  ASSIGN(std::string here, real_path("."));
  const auto home = real_path(home_folder());
  // A repository of dotfiles in the home folder is not a project, and nor is one in /tmp.
  for (std::string folder = here; folder != "/" && folder != "/tmp"; folder = parent_of(folder)) {
    if (home && is_within(*home, folder)) break;
    if (exists(folder + "/.git")) return folder;
  }
  return here;
}

Result<Assembled> assemble_profile(const ProfileOptions& options, std::string_view program,
                                   const std::string& project, const StateFolder& state) {
  profiles::Loader loader(home_folder(), project);
  if (const auto preset = policy::preset_for(program)) TRY(loader.add(*preset));
  if (const std::string file = personal_file(project); exists(file) || read_link(file))
    TRY(loader.add(file));
  TRY(add_project_file(loader, options.named, project, state));
  for (const std::string& named : options.named) TRY(loader.add(named));
  Assembled assembled{loader.layers(), loader.files()};
  TRY(profiles::add_providers(assembled.layers, profiles::Caller::here(project, options.arguments),
                              flagged_variables(options)));
  if (!options.rules.empty()) {
    ASSIGN(policy::Layer layer, policy::allow_layer(options.rules));
    assembled.layers.push_back(std::move(layer));
  }
  for (const std::string& port : options.forward) {
    const std::int64_t number = parse_number(port).value_or(0);
    if (number < 1 || number > 65535)
      return fail("--forward takes a port from 1 to 65535, not {}", port);
    assembled.layers.push_back({"--forward", fmt::format("network.forward = [{}]\n", number)});
  }
  for (const std::string& file : options.env_files) {
    ASSIGN(const std::string folder, real_path(contains(file, "/") ? parent_of(file) : "."));
    const Json path(join_path(folder, name_of(file)));
    assembled.layers.push_back({"--env-file", fmt::format("files.env = [{}]\n", to_text(path))});
  }
  TRY(add_allowances(assembled.layers, project, state));
  TRY(add_paths_and_variables(options, assembled.layers));
  TRY(add_logins(assembled.layers, project));
  return assembled;
}

Result<StringMap> gather_secrets(const std::vector<policy::Layer>& layers, bool for_a_start) {
  ASSIGN(const policy::Profile profile, policy::combine(layers));
  if (for_a_start) TRY(check_base_url(profile));
  StringMap secrets;
  Strings variables;
  std::vector<policy::Profile> jails = policy::server_profiles(profile);
  jails.push_back(profile);
  for (const policy::Profile& jail : jails) {
    for (const auto& [name, credential] : jail.credentials) {
      for (std::string& variable : credential.variables()) variables.push_back(std::move(variable));
    }
  }
  for (const std::string& variable : variables) {
    const std::string value = environment_variable(variable.c_str());
    if (value.empty()) continue;
    for (const policy::Layer& layer : layers) {
      if (trim(value).size() >= Secret::distinctive_size && contains(layer.text, trim(value))) {
        return fail("{} holds the value of {}; remove it, since profiles are stored", layer.name,
                    variable);
      }
    }
    secrets[variable] = value;
  }
  return secrets;
}

}  // namespace paddock::cli
