#include "plan/ssh.h"

#include <sys/stat.h>

#include "base/files.h"
#include "egress/ssh_agent.h"
#include "profiles/loader.h"

namespace paddock::plan {
namespace {

constexpr const char* ssh_folder = "/run/paddock/ssh";
constexpr const char* system_known_hosts = "/etc/ssh/ssh_known_hosts";
constexpr size_t max_known_hosts = 16 * mib;

std::string host_keys_file(const std::string& folder, const std::string& credential) {
  return fmt::format("{}/{}.hosts", folder, credential);
}

Result<Strings> known_hosts_files(const Sandbox& sandbox, const policy::Credential& rules) {
  const std::string& named = rules.known_hosts;
  if (named.starts_with('/')) return Strings{named};
  if (sandbox.in_service()) {
    if (named.empty()) return Strings{system_known_hosts};
    return fail(Fault::Invalid, "in a service, known_hosts must be an absolute path");
  }
  const std::string own = profiles::resolve_path(named.empty() ? "~/.ssh/known_hosts" : named,
                                                 sandbox.settings.home, sandbox.project);
  return named.empty() ? Strings{own, system_known_hosts} : Strings{own};
}

// Whoever writes the file decides which servers get a signature.
Result<std::string> read_known_hosts(const std::string& path, const Strings& agents_trees) {
  ASSIGN(const jail::Traced traced, jail::trace_path(path));
  bool exposed = is_within_any(traced.real, agents_trees);
  for (const auto& [link, target] : traced.links) exposed |= is_within_any(link, agents_trees);
  if (exposed) {
    return fail(Fault::Denied, "the agent can change {}; set known_hosts to a file elsewhere",
                path);
  }
  return read_file(traced.real, max_known_hosts);
}

Result<std::string> host_keys_for(const Sandbox& sandbox, const policy::Credential& rules,
                                  const Strings& agents_trees) {
  ASSIGN(const Strings files, known_hosts_files(sandbox, rules));
  std::string text;
  for (const std::string& file : files) {
    if (rules.known_hosts.empty() && !exists(file)) continue;
    ASSIGN(const std::string part, read_known_hosts(file, agents_trees));
    text += part + "\n";
  }
  const auto keys = egress::find_host_keys(text, rules.hosts);
  if (!keys.empty()) return egress::format_known_hosts(keys);
  return fail(Fault::Invalid,
              "none of its hosts has a key in {}; connect once with ssh, or add what ssh-keyscan "
              "prints after checking it",
              join(files, " or "));
}

Status check_signer(const Sandbox& sandbox, std::string_view value, jail::Layout& layout) {
  if (!egress::names_agent_socket(value)) {
    TRY(egress::signer_for_key(value));
    return done;
  }
  TRY(check_may_relay(sandbox));
  const auto socket = real_path(std::string(trim(value)));
  if (!socket) return socket.error().within("your ssh-agent");
  layout.forbidden[*socket] = "your ssh-agent";
  return done;
}

}  // namespace

std::string ssh_agent_folder(const StateFolder& state, const Sandbox& sandbox) {
  return state.sandbox(sandbox.id) + "/ssh";
}

Result<std::string> read_host_keys(const std::string& folder, const std::string& credential) {
  return read_file(host_keys_file(folder, credential), max_known_hosts);
}

// A service's caller chooses its own variables, home folder and project, so nothing that a service
// opens may depend on those.
Status check_may_relay(const Sandbox& sandbox) {
  if (!sandbox.in_service()) return done;
  return fail(Fault::Denied, "a service uses no other ssh-agent; give it a private key");
}

Status plan_ssh(const StateFolder& state, const Sandbox& sandbox, const egress::Vault& vault,
                jail::Layout& layout, StringMap& environment) {
  const std::string folder = ssh_agent_folder(state, sandbox);
  Strings agents_trees(layout.writable.paths.begin(), layout.writable.paths.end());
  agents_trees.insert(agents_trees.end(), {state.sandboxes(), state.caches()});
  // `paddock apply` brings a copy's files there.
  if (!sandbox.in_service()) agents_trees.push_back(sandbox.project);

  const auto add = [&](const std::string& name, const egress::HeldCredential& held) -> Status {
    // One that is revoked has not been read.
    if (!held.readings.empty())
      TRY(check_signer(sandbox, held.readings[0]->secret.reveal(), layout));
    ASSIGN(const std::string host_keys, host_keys_for(sandbox, held.rules, agents_trees));
    TRY(make_private_folders(folder));
    if (chmod(folder.c_str(), 0711) != 0) return os_error("cannot open up {}", folder);
    layout.files[system_known_hosts] += host_keys;
    layout.served[ssh_folder] = folder;
    environment["SSH_AUTH_SOCK"] = join_path(ssh_folder, "agent");
    return replace_file(host_keys_file(folder, name), host_keys);
  };
  for (const auto& [name, credential] : vault) {
    if (credential.rules.is_for_http() || !credential.in_use) continue;
    const Status added = add(name, credential);
    if (!added) return added.error().within(fmt::format("the credential {} cannot be used", name));
  }
  return done;
}

}  // namespace paddock::plan
