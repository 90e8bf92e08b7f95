#include "plan/secrets.h"

#include "base/files.h"
#include "jail/exposure.h"
#include "plan/file_plan.h"
#include "plan/key_notices.h"
#include "policy/mcp_servers.h"
#include "profiles/env_file.h"
#include "profiles/loader.h"

namespace paddock::plan {
namespace {

using Type = policy::Credential::Type;

std::string resolve(const std::string& typed, const Sandbox& sandbox) {
  return profiles::resolve_path(typed, sandbox.settings.home, sandbox.project);
}

egress::Origin origin_of(const Sandbox& sandbox) {
  egress::Origin origin{sandbox.settings.home, sandbox.project};
  for (const std::string& typed : sandbox.profile.files.env)
    origin.env_files.push_back(resolve(typed, sandbox));
  return origin;
}

egress::Vault empty_vault(Loop& loop, Workers& workers, const Sandbox& sandbox,
                          const Strings& revoked) {
  egress::Vault vault(loop, workers, origin_of(sandbox), sandbox.seed, sandbox.profile.credentials);
  for (const std::string& name : revoked) {
    if (vault.has(name)) vault.revoke(name);
  }
  for (const auto& [name, rules] : sandbox.profile.credentials) {
    if (sandbox.is_replay()) vault.revoke(name);
  }
  return vault;
}

// A command runs on the host, again and again, so it must name nothing that the agent can change.
Status check_command(const std::string& name, const policy::Source& source,
                     const Sandbox& sandbox) {
  if (source.kind != "command" || sandbox.in_service()) return done;
  const Strings writable = writable_trees(sandbox);
  const std::string text = replace_all(replace_all(source.locator, "${HOME}", "~"), "$HOME", "~");
  Strings words;
  for (const std::string& word : split(replace_all(text, "\"", ""), " \t\n'=;|&<>()`")) {
    words.push_back(word);
    for (std::string& folder : split(word, ":")) words.push_back(std::move(folder));  // as in PATH
  }
  for (const std::string& word : words) {
    if (!word.starts_with('/') && !word.starts_with("~/")) continue;
    const std::string path = resolve(word, sandbox);
    const auto real = real_path(path);
    if (is_within_any(path, writable) || (real && is_within_any(*real, writable))) {
      return fail(Fault::Denied,
                  "the command of the credential {} runs on the host and names {}, which the agent "
                  "can change; move it elsewhere",
                  name, word);
    }
  }
  return done;
}

// The jail's variables for a credential.
StringMap variables_of(const egress::HeldCredential& credential) {
  const egress::Placeholders& placeholders = credential.placeholders;
  if (credential.rules.type == Type::Aws) {
    return {{"AWS_ACCESS_KEY_ID", placeholders.given},
            {"AWS_SECRET_ACCESS_KEY", placeholders.aws_secret}};
  }
  if (credential.rules.type == Type::Ssh || !credential.rules.service.empty()) return {};
  return {{credential.rules.env, placeholders.given}};
}

// What stands in a .env file for each variable that holds a secret; empty where nothing does.
StringMap replacements_of(const egress::Vault& vault) {
  StringMap replacements;
  for (const auto& [name, credential] : vault) {
    const Strings sources = credential.rules.variables();
    for (const std::string& variable : sources) replacements[variable];
    if (!credential.in_use) continue;
    if (credential.rules.type == Type::Token && !sources.empty()) {
      replacements[sources[0]] = credential.placeholders.given;
    } else if (credential.rules.type == Type::Aws && !sources.empty()) {
      replacements[sources[0]] = credential.placeholders.aws_secret;
      replacements[sources[1]] = credential.placeholders.given;
    }
    for (const auto& [variable, value] : variables_of(credential)) replacements[variable] = value;
  }
  return replacements;
}

bool holds_a_secret(std::string_view text, const egress::HeldCredential& credential) {
  for (const auto& material : credential.readings) {
    for (const Secret* secret : {&material->secret, &material->client_secret, &material->aws.secret,
                                 &material->aws.session_token}) {
      if (secret->is_distinctive() && contains(text, secret->reveal())) return true;
    }
  }
  return false;
}

std::string text_of_command(const jail::Command& command) {
  std::string visible = join(command.arguments, " ");
  for (const auto& [name, value] : command.environment) visible.append(" ").append(value);
  return visible.append(" ").append(command.input);
}

Error holds_a_found_key() {
  return fail(Fault::Invalid,
              "the command holds a secret that is masked in the project's files; let it read the "
              "file instead, or name the secret in secrets.show");
}

Status add_env_file(const std::string& path, const egress::Vault& vault, const Sandbox& sandbox,
                    jail::Layout& layout, Strings& notices) {
  ASSIGN(const std::string bytes, egress::read_env_file(path, vault.variables()));
  ASSIGN(const auto assignments, profiles::parse_env_file(path, bytes));
  StringMap replacements = replacements_of(vault);
  // A value that is to be shown may repeat a secret, as a URL with a password does.
  for (const profiles::Assignment& assignment : assignments) {
    for (const auto& [name, credential] : vault) {
      if (holds_a_secret(assignment.value, credential)) replacements[assignment.name];
    }
  }
  const profiles::ShownEnvFile shown =
      profiles::show_env_file(assignments, replacements, sandbox.profile.files.show_env);

  const std::string& project = sandbox.project;
  ASSIGN(const std::string folder, real_path(parent_of(path)));
  const std::string place = join_path(folder, name_of(path));
  const bool moved = sandbox.is_copy() && is_within(place, project);
  layout.stand_ins[moved ? sandbox.copy_target() + place.substr(project.size()) : place] =
      shown.text;
  if (!shown.withheld.empty()) {
    notices.push_back(
        fmt::format("withheld from {}: {}; declare a credential for a secret, or name "
                    "a harmless one in files.show_env",
                    name_of(path), shorten(join(shown.withheld, ", "), 2000)));
  }
  return done;
}

}  // namespace

Result<egress::Vault> open_vault(Loop& loop, Workers& workers, const Sandbox& sandbox,
                                 const Strings& revoked, Secrets secrets) {
  for (const auto& [name, rules] : sandbox.profile.credentials) {
    TRY(check_command(name, rules.from, sandbox));
    TRY(check_command(name, rules.client_secret, sandbox));
  }
  egress::Vault vault = empty_vault(loop, workers, sandbox, revoked);
  TRY(vault.fill(std::move(secrets)));
  return vault;
}

egress::Vault reopen_vault(Loop& loop, Workers& workers, const Sandbox& sandbox,
                           const JailFacts& facts) {
  egress::Vault vault = empty_vault(loop, workers, sandbox, facts.revoked);
  for (const std::string& name : facts.credentials) {
    if (!vault.has(name)) continue;
    egress::HeldCredential& credential = vault.at(name);
    credential.in_use = true;
    // Its shape came from the secret.
    const auto given = facts.environment.find(credential.rules.env);
    if (given != facts.environment.end()) credential.placeholders.given = given->second;
  }
  return vault;
}

Status add_placeholders(const egress::Vault& vault, const Sandbox& sandbox, StringMap& environment,
                        jail::Layout& layout, Strings& notices) {
  StringMap taken;
  for (const auto& [name, credential] : vault) {
    if (credential.revoked && !sandbox.is_replay()) {
      notices.push_back(fmt::format("the credential {} is revoked, until `paddock rotate {} {}`",
                                    name, sandbox.name, name));
    }
    if (!credential.in_use) continue;
    for (const auto& [variable, value] : variables_of(credential)) {
      if (!taken.emplace(variable, name).second) {
        return fail(Fault::Invalid, "the credentials {} and {} both set {}; {}", taken[variable],
                    name, variable,
                    credential.rules.env.empty() ? "keep one" : "give one another `env`");
      }
      environment[variable] = value;
    }
  }
  if (!sandbox.is_replay()) {
    for (std::string& notice : notices_of_keys(vault, !taken.empty()))
      notices.push_back(std::move(notice));
  }
  for (const std::string& path : vault.origin().env_files) {
    TRY(add_env_file(path, vault, sandbox, layout, notices));
  }
  return done;
}

Status check_no_key(const std::vector<secrets::FoundKey>& keys, const jail::Command& command) {
  const std::string visible = text_of_command(command);
  for (const auto& [file, key, is_in_the_open] : keys) {
    if (!is_in_the_open && key.written->is_distinctive() &&
        contains(visible, key.written->reveal()))
      return holds_a_found_key();
  }
  return done;
}

Status check_no_secret(const egress::Vault& vault, const jail::Command& command) {
  const std::string visible = text_of_command(command);
  for (const auto& [placeholder, secret] : vault.learnt()) {
    if (secret.is_distinctive() && contains(visible, secret.reveal())) return holds_a_found_key();
  }
  for (const auto& [name, credential] : vault) {
    if (!holds_a_secret(visible, credential)) continue;
    return fail(Fault::Invalid,
                "the command holds the secret of the credential {}; let the jail expand its "
                "variable instead, as in sh -c '...'",
                name);
  }
  return done;
}

Status check_no_secret(const egress::Vault& vault, const std::string& path, std::string_view text) {
  for (const auto& [name, credential] : vault) {
    if (!holds_a_secret(text, credential)) continue;
    return fail(Fault::Invalid,
                "the text of {} holds the secret of the credential {}; write a blank for its "
                "variable instead, in [files.blanks]",
                path, name);
  }
  return done;
}

Strings writable_trees(const Sandbox& sandbox) {
  Strings trees = sandbox.agent_trees();
  if (!sandbox.is_copy()) trees.push_back(sandbox.project);
  for (const std::string& typed : sandbox.profile.files.write) {
    for (const std::string& path : expand_glob(resolve(typed, sandbox))) {
      if (const auto real = real_path(path)) trees.push_back(*real);
    }
  }
  return trees;
}

StringMap secret_files(const Sandbox& sandbox) {
  StringMap files;
  const egress::Origin origin = origin_of(sandbox);
  std::multimap<std::string, policy::Credential> all(sandbox.profile.credentials.begin(),
                                                     sandbox.profile.credentials.end());
  for (const policy::Profile& server : policy::server_profiles(sandbox.profile))
    all.insert(server.credentials.begin(), server.credentials.end());
  for (const auto& [name, rules] : all) {
    for (const policy::Source* source : {&rules.from, &rules.client_secret}) {
      const std::string path = egress::file_of(*source, origin);
      if (path.empty()) continue;
      const std::string what = fmt::format("the credential {}", name);
      files[path] = what;
      // A link on the way could be pointed at any other file of the user's.
      const auto traced = jail::trace_path(path);
      if (!traced) continue;
      files[traced->real] = what;
      for (const auto& [link, target] : traced->links) {
        if (is_within(link, sandbox.project)) files[link] = what;
      }
    }
  }
  return files;
}

}  // namespace paddock::plan
