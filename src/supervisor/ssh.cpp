#include "supervisor/ssh.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/unix_socket.h"
#include "egress/ssh_agent.h"
#include "policy/loader.h"

namespace paddock::supervisor {
namespace {

constexpr const char* ssh_folder = "/run/paddock/ssh";
constexpr const char* system_known_hosts = "/etc/ssh/ssh_known_hosts";
constexpr size_t max_known_hosts = 16 * mib;
constexpr long max_agent_connections = 64;

std::string agent_folder(const Services& services, const Sandbox& sandbox) {
  return services.state.sandbox(sandbox.id) + "/ssh";
}

std::string host_keys_file(const std::string& folder, const std::string& credential) {
  return fmt::format("{}/{}.hosts", folder, credential);
}

// A service's caller chooses its own variables, home folder and project, so nothing that a service
// opens may depend on those.
Status check_may_relay(const Sandbox& sandbox) {
  if (!sandbox.in_service()) return done;
  return fail(Fault::Denied, "a service uses no other ssh-agent; give it a private key");
}

Result<Strings> known_hosts_files(const Sandbox& sandbox, const policy::Credential& rules) {
  const std::string& named = rules.known_hosts;
  if (named.starts_with('/')) return Strings{named};
  if (sandbox.in_service()) {
    if (named.empty()) return Strings{system_known_hosts};
    return fail(Fault::Invalid, "in a service, known_hosts must be an absolute path");
  }
  const std::string own = policy::resolve_path(named.empty() ? "~/.ssh/known_hosts" : named,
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

class SessionKeys final : public egress::SshSandbox {
 public:
  SessionKeys(Session& session, std::vector<egress::SshCredential> credentials)
      : session_(session), credentials_(std::move(credentials)) {}

  const std::vector<egress::SshCredential>& credentials() const override { return credentials_; }

  bool may_reach(const policy::Endpoint& endpoint) const override {
    return policy::decide_connection(session_.sandbox().profile, endpoint).allowed;
  }

  Task<Result<std::unique_ptr<egress::SshSigner>>> open(std::string name,
                                                        std::string binding) override {
    CO_ASSIGN(const auto material, co_await session_.vault()->current(name));
    const std::string_view value = material->secret.reveal();
    if (!egress::names_agent_socket(value)) co_return egress::signer_for_key(value);
    CO_TRY(check_may_relay(session_.sandbox()));
    const std::string path(trim(value));
    co_return co_await egress::signer_for_agent(path, binding, session_.ending());
  }

  Task<Status> record_use(policy::Endpoint endpoint, JsonObject details) override {
    const egress::Attempt attempt{endpoint};
    co_return co_await session_.judge().record("credential.used", attempt, details);
  }

  Task<> record_refusal(policy::Endpoint endpoint, egress::Refusal refusal) override {
    const egress::Attempt attempt{endpoint};
    co_await session_.judge().refuse(attempt, refusal);
  }

 private:
  Session& session_;
  std::vector<egress::SshCredential> credentials_;
};

Task<> serve_client(Session& session, std::shared_ptr<SessionKeys> keys, Fd connection) {
  if (session.ending().cancelled()) co_return;
  AsyncFd socket(std::move(connection));
  const Cleanup watch = session.ending().on_cancel([&] { socket.close(); });
  egress::SshAgent agent(*keys);
  co_await agent.serve(socket);
}

Task<> accept_clients(Session& session, std::shared_ptr<SessionKeys> keys, Fd listening) {
  if (session.ending().cancelled()) co_return;
  AsyncFd listener(std::move(listening));
  const Cleanup watch = session.ending().on_cancel([&] { listener.close(); });
  const policy::Endpoint nowhere;
  const egress::Refusal too_many{
      503, "too-many-connections",
      fmt::format("SSH agent: it already has {} connections", max_agent_connections)};
  for (;;) {
    auto client = co_await listener.accept();
    if (!client) co_return;
    // Each client holds a reference, beside this one.
    if (keys.use_count() > max_agent_connections) {
      co_await keys->record_refusal(nowhere, too_many);
    } else {
      session.add_watcher(serve_client(session, keys, std::move(*client)));
    }
  }
}

Status listen_for(Session& session) {
  const std::string folder = agent_folder(session.services(), session.sandbox());
  std::vector<egress::SshCredential> credentials;
  for (const auto& [name, rules] : session.sandbox().profile.credentials) {
    if (rules.is_for_http() || !contains(session.sandbox().jail.credentials, name)) continue;
    ASSIGN(const std::string text, read_file(host_keys_file(folder, name), max_known_hosts));
    credentials.push_back({name, egress::find_host_keys(text, rules.hosts)});
  }
  if (credentials.empty()) return done;
  const std::string path = folder + "/agent";
  ASSIGN(Fd listener, listen_unix(path));
  // A jail may have a host uid of its own. The state folder above keeps everybody else out.
  if (chmod(path.c_str(), 0666) != 0) return os_error("cannot open up {}", path);
  session.add_watcher(accept_clients(session,
                                     std::make_shared<SessionKeys>(session, std::move(credentials)),
                                     std::move(listener)));
  return done;
}

}  // namespace

Status plan_ssh(const Services& services, const Sandbox& sandbox, const egress::Vault& vault,
                jail::Layout& layout, StringMap& environment) {
  const std::string folder = agent_folder(services, sandbox);
  Strings agents_trees(layout.writable.paths.begin(), layout.writable.paths.end());
  agents_trees.insert(agents_trees.end(), {services.state.sandboxes(), services.state.caches()});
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

void serve_ssh(Session& session) {
  const Status listening = listen_for(session);
  if (listening) return;
  const std::string why = listening.error().within("the jail has no SSH agent").message;
  session.report(why, "ssh.failed", {{"why", why}});
}

}  // namespace paddock::supervisor
