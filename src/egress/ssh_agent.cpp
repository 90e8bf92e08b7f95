#include "egress/ssh_agent.h"

#include <algorithm>

#include "egress/ssh_keys.h"
#include "egress/ssh_wire.h"

namespace paddock::egress {
namespace {

constexpr Duration idle_timeout = 10min;
constexpr std::uint8_t userauth_request = 50;

// What a client signs in order to log in (RFC 4252, section 7).
struct Login {
  std::string_view session_id;
  std::string_view user;
  std::string_view key;
  std::optional<std::string_view> host_key;  // OpenSSH's host-bound method adds it
};

std::optional<Login> read_login(std::string_view data) {
  SshReader reader(data);
  Login login;
  login.session_id = reader.string();
  if (reader.byte() != userauth_request) return std::nullopt;
  login.user = reader.string();
  if (reader.string() != "ssh-connection") return std::nullopt;
  const std::string_view method = reader.string();
  if (reader.byte() != 1) return std::nullopt;
  reader.string();  // the algorithm
  login.key = reader.string();
  if (method == "publickey-hostbound-v00@openssh.com") {
    login.host_key = reader.string();
  } else if (method != "publickey") {
    return std::nullopt;
  }
  if (!reader.finished()) return std::nullopt;
  return login;
}

bool is_binding(std::string_view message) {
  return message.starts_with(ssh_message::extension + ssh_strings({"session-bind@openssh.com"}));
}

Task<Result<Strings>> keys_of(const Result<std::unique_ptr<SshSigner>>& signer) {
  if (!signer) co_return signer.error();
  co_return co_await (*signer)->keys();
}

}  // namespace

Task<> SshAgent::serve(AsyncFd& socket) {
  for (;;) {
    const auto message = co_await read_ssh_message(socket, max_ssh_message, idle_timeout);
    if (!message && message.error().kind == Fault::TooLarge) {
      const policy::Endpoint nowhere;
      co_await refuse("too-large", message.error().message, nowhere);
    }
    if (!message) co_return;
    const std::string reply = co_await answer(*message);
    const std::string framed = ssh_strings({reply});
    const Status sent = co_await socket.write(framed, idle_timeout);
    if (!sent) co_return;
  }
}

Task<std::string> SshAgent::answer(std::string message) {
  if (message.starts_with(ssh_message::list)) co_return co_await list();
  if (message.starts_with(ssh_message::sign)) co_return co_await sign(message);
  const policy::Endpoint nowhere;
  if (!is_binding(message)) {
    const std::string why = fmt::format("it only lists keys and signs logins, and got request {}",
                                        SshReader(message).byte());
    co_return co_await refuse("ssh-request", why, nowhere);
  }
  const Status bound = bind(message);
  if (!bound) co_return co_await refuse("ssh-unbound", bound.error().message, nowhere);
  co_return std::string(1, ssh_message::success);
}

Status SshAgent::bind(const std::string& message) {
  // A failure counts too. The far end of a forwarded connection sends a binding of its own, which
  // looks like a local client's.
  if (std::exchange(tried_to_bind_, true)) return fail("a connection is bound only once");
  SshReader reader(std::string_view(message).substr(1));
  reader.string();  // the extension's name
  const std::string host_key = without_certificate(reader.string());
  const std::string_view session_id = reader.string();
  const std::string_view signature = reader.string();
  const bool forwarded = reader.byte() != 0;
  if (!reader.finished() || session_id.empty()) return fail("the binding is malformed");
  if (forwarded) return fail("it cannot be forwarded to another host");
  if (!verify_ssh_signature(host_key, signature, session_id)) {
    return fail("the server's signature is wrong, or not Ed25519, ECDSA or RSA with SHA-2");
  }
  binding_ = message;
  session_id_ = session_id;
  host_key_ = host_key;
  return done;
}

// The credentials whose hosts have the bound key, whatever the network rules say.
std::vector<SshAgent::Grant> SshAgent::grants() const {
  std::vector<Grant> found;
  for (const SshCredential& credential : sandbox_.credentials()) {
    for (const auto& [endpoint, blob] : credential.host_keys) {
      if (blob == host_key_) found.push_back({credential.name, endpoint});
    }
  }
  return found;
}

Task<std::string> SshAgent::list() {
  // A server hangs up after a few wrong keys, so it is offered its own if it has any.
  const std::vector<Grant> granted = grants();
  Strings listed;
  std::string entries;
  for (const SshCredential& credential : sandbox_.credentials()) {
    const auto grant = std::ranges::find(granted, credential.name, &Grant::credential);
    if (!granted.empty() && grant == granted.end()) continue;
    const auto signer = co_await sandbox_.open(credential.name, binding_);
    const auto keys = co_await keys_of(signer);
    if (!keys) {
      const policy::Endpoint endpoint = granted.empty() ? policy::Endpoint() : grant->endpoint;
      co_await refuse("secret-missing", keys.error().message, endpoint);
      continue;
    }
    for (const std::string& key : *keys) {
      if (contains(listed, key)) continue;
      listed.push_back(key);
      entries += ssh_strings({key, "paddock:" + credential.name});
    }
  }
  co_return ssh_message::listed + ssh_number(static_cast<std::uint32_t>(listed.size())) + entries;
}

Task<std::string> SshAgent::sign(std::string message) {
  SshReader reader(std::string_view(message).substr(1));
  const std::string key(reader.string());
  const std::string data(reader.string());
  const std::uint32_t flags = reader.number();
  const std::optional<Login> login = read_login(data);
  policy::Endpoint endpoint;
  if (!reader.finished() || !login || login->key != key) {
    co_return co_await refuse("ssh-request", "it signs logins, and no commit or file", endpoint);
  }
  if (binding_.empty() || login->session_id != session_id_ ||
      without_certificate(login->host_key.value_or(host_key_)) != host_key_) {
    co_return co_await refuse(
        "ssh-unbound",
        "the client did not prove which server the login is for, as OpenSSH does from 8.9 on",
        endpoint);
  }
  std::string reason = "ssh-host";
  std::string why = fmt::format("the host key {} is not that of any credential's hosts",
                                ssh_fingerprint(host_key_));
  for (const Grant& grant : grants()) {
    endpoint = grant.endpoint;
    if (!sandbox_.may_reach(endpoint)) {
      why = "the network rules do not allow this host";
      continue;
    }
    const auto signer = co_await sandbox_.open(grant.credential, binding_);
    const auto keys = co_await keys_of(signer);
    if (!keys || !contains(*keys, key)) {
      reason = keys ? "ssh-host" : "secret-missing";
      why = keys ? "that key is not for this host" : keys.error().message;
      continue;
    }
    const events::CredentialUse details{.user = printable(shorten(login->user, 64)),
                                        .key = ssh_fingerprint(key),
                                        .credential = grant.credential};
    const Status recorded = co_await sandbox_.record_use(endpoint, details);
    if (!recorded) co_return co_await refuse("unrecorded", recorded.error().message, endpoint);
    const auto signature = co_await (*signer)->sign(key, data, flags);
    if (!signature) co_return co_await refuse("ssh-request", signature.error().message, endpoint);
    co_return ssh_message::signature + ssh_strings({*signature});
  }
  co_return co_await refuse(reason, why, endpoint);
}

Task<std::string> SshAgent::refuse(std::string reason, std::string why, policy::Endpoint endpoint) {
  Refusal refusal;
  refusal.reason = std::move(reason);
  refusal.why = "SSH agent: " + why;
  co_await sandbox_.record_refusal(std::move(endpoint), std::move(refusal));
  co_return std::string(1, ssh_message::failure);
}

}  // namespace paddock::egress
