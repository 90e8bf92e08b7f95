#include "supervisor/secrets.h"

#include "base/files.h"
#include "base/process.h"
#include "jail/exposure.h"
#include "policy/loader.h"

namespace paddock::supervisor {
namespace {

std::string file_of(const policy::Credential& rules, const Sandbox& sandbox) {
  if (rules.from.kind == "systemd") {
    const std::string folder = environment_variable("CREDENTIALS_DIRECTORY");
    return join_path(folder.empty() ? "/run/credentials/paddock.service" : folder,
                     rules.from.locator);
  }
  return policy::resolve_path(rules.from.locator, sandbox.settings.home, sandbox.record.project);
}

// A secret goes into a header, and often comes with a line end or a byte order mark.
Result<Secret> clean(std::string_view value) {
  if (value.starts_with("\xEF\xBB\xBF")) value.remove_prefix(3);
  value = trim(value);
  if (value.empty()) return fail(Fault::NotFound, "it is empty");
  if (printable(value) != value) return fail(Fault::Invalid, "it must be one line of plain text");
  return Secret(value);
}

Result<Secret> load(const policy::Credential& rules, const Sandbox& sandbox,
                    const Secrets& secrets) {
  if (rules.from.kind == "env") {
    const auto found = secrets.find(rules.from.locator);
    if (found == secrets.end()) return fail(Fault::NotFound, "{} is not set", rules.from.locator);
    return clean(found->second.reveal());
  }
  const auto text = read_file(file_of(rules, sandbox), 64 * kib);
  if (text) return clean(*text);
  return Error{text.error().message,
               text.error().code == ENOENT ? Fault::NotFound : Fault::Invalid};
}

}  // namespace

egress::Vault empty_vault(const Sandbox& sandbox) {
  egress::Vault vault;
  for (const auto& [name, rules] : sandbox.profile.credentials) {
    vault[name] = {rules, egress::make_placeholder(sandbox.record.seed, name, rules)};
  }
  return vault;
}

Status fill_vault(egress::Vault& vault, const Sandbox& sandbox, const Secrets& secrets) {
  for (auto& [name, credential] : vault) {
    const policy::Credential& rules = credential.rules;
    auto secret = load(rules, sandbox, secrets);
    if (!secret && rules.optional && secret.error().kind == Fault::NotFound) continue;
    if (!secret) {
      return fail(Fault::Invalid, "the credential {} ({}:{}) cannot be used: {}", name,
                  rules.from.kind, rules.from.locator, secret.error().message);
    }
    credential.secret = std::move(*secret);
    credential.in_use = true;
  }
  return done;
}

void refill_vault(egress::Vault& vault, const Sandbox& sandbox, const Secrets& secrets) {
  for (auto& [name, credential] : vault) {
    if (!credential.in_use || !credential.secret.empty()) continue;
    if (auto secret = load(credential.rules, sandbox, secrets))
      credential.secret = std::move(*secret);
  }
}

Status check_no_secret(const egress::Vault& vault, const jail::Command& command) {
  std::string visible = join(command.arguments, " ");
  for (const auto& [name, value] : command.environment) visible.append(" ").append(value);
  for (const auto& [name, credential] : vault) {
    if (credential.secret.is_distinctive() && contains(visible, credential.secret.reveal())) {
      return fail(Fault::Invalid,
                  "the command holds the secret of the credential {}; let the jail expand ${} "
                  "instead, as in sh -c '...'",
                  name, credential.rules.env);
    }
  }
  return done;
}

StringMap secret_files(const Sandbox& sandbox) {
  StringMap files;
  for (const auto& [name, rules] : sandbox.profile.credentials) {
    if (rules.from.kind == "env") continue;
    const std::string path = file_of(rules, sandbox);
    const std::string what = fmt::format("the credential {}", name);
    files[path] = what;
    // A link on the way could be pointed at any other file of the user's.
    if (const auto traced = jail::trace_path(path)) {
      files[traced->real] = what;
      for (const auto& [link, target] : traced->links) {
        if (is_within(link, sandbox.record.project)) files[link] = what;
      }
    }
  }
  return files;
}

}  // namespace paddock::supervisor
