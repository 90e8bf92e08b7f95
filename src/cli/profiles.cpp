#include "cli/profiles.h"

#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"
#include "base/secret.h"
#include "cli/output.h"
#include "policy/daemon_config.h"
#include "policy/mcp_servers.h"
#include "policy/skills.h"

namespace paddock::cli {
namespace {

std::string project_file(const std::string& project) {
  return join_path(project, "paddock.toml");
}

std::string trust_file(const StateFolder& state, const std::string& project) {
  return join_path(state.trusted(), hex(sha256({project})));
}

// Covers the files and not the presets, which only a new release changes.
std::string fingerprint(const policy::Loader& loader) {
  std::string digests;
  for (const policy::Layer& layer : loader.layers()) {
    if (!layer.name.starts_with("preset ")) digests += sha256({layer.text});
  }
  return hex(sha256({digests}));
}

// The agent can write the project's file, so it counts only as the user last saw it. What is
// checked is the very text that is then used.
Status add_project_file(policy::Loader& loader, const Options& options, const std::string& project,
                        const StateFolder& state) {
  const std::string file = project_file(project);
  const auto real = real_path(file);
  for (const std::string& named : options.profiles) {
    if (const auto other = real_path(named); real && other && *real == *other) return done;
  }
  // Setting OpenSSL up for the hash takes a millisecond of every start.
  if (!exists(state.trusted()) || !exists(trust_file(state, project))) {
    if (real) say(fmt::format("{} is not used until you read it and run `paddock trust`", file));
    return done;
  }
  ASSIGN(const std::string trusted, read_file(trust_file(state, project), kib));
  if (!real) return fail("{} was trusted and is gone; run `paddock trust --revoke`", file);
  TRY(loader.add(file));
  if (fingerprint(loader) == trusted) return done;
  return fail("{} or a file that it extends has changed; read it, then run `paddock trust`", file);
}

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
  const StringMap providers{{"ANTHROPIC_BASE_URL", "api.anthropic.com"},
                            {"GOOGLE_GEMINI_BASE_URL", "generativelanguage.googleapis.com"},
                            {"OPENAI_BASE_URL", "api.openai.com"}};
  for (const auto& [name, host] : providers) {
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

Status check_file(const std::string& file) {
  if (exists(file)) {
    ASSIGN(std::string text, read_file(file, policy::max_profile_bytes));
    if (const policy::Layer layer{file, std::move(text)}; policy::is_daemon_config(layer)) {
      TRY(policy::parse_daemon_config(layer));
      return done;
    }
  }
  policy::Loader loader(home_folder());
  TRY(loader.add(file));
  ASSIGN(const policy::Profile profile, policy::combine(loader.layers()));
  TRY(policy::find_skills(profile.skills));
  return done;
}

}  // namespace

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

Result<Assembled> assemble_profile(const Options& options, const std::string& project,
                                   const StateFolder& state) {
  policy::Loader loader(home_folder(), project);
  if (const auto preset = policy::preset_for(options.command.front())) TRY(loader.add(*preset));
  TRY(add_project_file(loader, options, project, state));
  for (const std::string& named : options.profiles) TRY(loader.add(named));
  Assembled assembled{loader.layers(), loader.files()};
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

Result<int> check_command(const Options& options) {
  int code = 0;
  for (const std::string& file : options.files) {
    const Status checked = check_file(file);
    if (checked) {
      print(fmt::format("{}: ok\n", printable(file)));
    } else {
      ignore(write_all(STDERR_FILENO, printable(checked.error().message, "\n") + "\n"));
      code = 1;
    }
  }
  return code;
}

Result<int> trust_command(const Options& options) {
  ASSIGN(const StateFolder state, StateFolder::from_environment());
  ASSIGN(const std::string project, find_project(options.project));
  const std::string record = trust_file(state, project);
  if (options.revoke) {
    if (unlink(record.c_str()) != 0 && errno != ENOENT) return os_error("cannot remove {}", record);
    say(fmt::format("{} is no longer trusted", project_file(project)));
    return 0;
  }
  policy::Loader loader(home_folder(), project);
  TRY(loader.add(project_file(project)));
  TRY(policy::combine(loader.layers()));
  TRY(make_private_folders(state.trusted()));
  TRY(replace_file(record, fingerprint(loader)));
  say(fmt::format("trusted, as it stands now: {}", join(loader.files(), ", ")));
  return 0;
}

}  // namespace paddock::cli
