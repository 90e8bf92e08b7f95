#include <sys/stat.h>

#include "base/unix_socket.h"
#include "contract/events/network.h"
#include "egress/judge.h"
#include "egress/ssh_agent.h"
#include "plan/ssh.h"
#include "policy/decision.h"
#include "session/watchers.h"

namespace paddock::session {
namespace {

constexpr long max_agent_connections = 64;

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
    CO_TRY(plan::check_may_relay(session_.sandbox()));
    const std::string path(trim(value));
    co_return co_await egress::signer_for_agent(path, binding, session_.ending());
  }

  Task<Status> record_use(policy::Endpoint endpoint, events::CredentialUse details) override {
    const egress::Attempt attempt{endpoint};
    co_return co_await session_.judge().record(events::credential_used, attempt, details);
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
  const std::string folder = plan::ssh_agent_folder(session.facilities().state, session.sandbox());
  std::vector<egress::SshCredential> credentials;
  for (const auto& [name, rules] : session.sandbox().profile.credentials) {
    if (rules.is_for_http() || !contains(session.sandbox().jail.credentials, name)) continue;
    ASSIGN(const std::string text, plan::read_host_keys(folder, name));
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

void serve_ssh(Session& session) {
  const Status listening = listen_for(session);
  if (listening) return;
  const std::string why = listening.error().within("the jail has no SSH agent").message;
  session.report(why, events::ssh_failed({.why = why}));
}

}  // namespace paddock::session
