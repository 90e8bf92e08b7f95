#pragma once

#include <memory>
#include <string>
#include <vector>

#include "egress/judge.h"
#include "egress/ssh_hosts.h"
#include "egress/ssh_signer.h"

// The agent that a jail's ssh talks to. A login's signature covers a session id and names no host.
// But since OpenSSH 8.9 the client first passes on the server's own signature of that id, which no
// other server can forge. So this agent knows where each login goes, without trusting the client.

namespace paddock::egress {

inline constexpr size_t max_ssh_message = 64 * kib;

struct SshCredential {
  std::string name;
  std::vector<SshHostKey> host_keys;
};

// What the agent needs of its sandbox.
class SshSandbox {
 public:
  virtual ~SshSandbox() = default;

  virtual const std::vector<SshCredential>& credentials() const = 0;
  virtual bool may_reach(const policy::Endpoint& endpoint) const = 0;
  // Fails if the credential is revoked or missing. See signer_for_agent for `binding`.
  virtual Task<Result<std::unique_ptr<SshSigner>>> open(std::string name, std::string binding) = 0;
  virtual Task<Status> record_use(policy::Endpoint endpoint, events::CredentialUse details) = 0;
  virtual Task<> record_refusal(policy::Endpoint endpoint, Refusal refusal) = 0;
};

// One client's connection to the agent.
class SshAgent {
 public:
  explicit SshAgent(SshSandbox& sandbox) : sandbox_(sandbox) {}

  // Answers until the client goes away or the socket is closed.
  Task<> serve(AsyncFd& socket);
  // The reply to one message; neither has its length before it.
  Task<std::string> answer(std::string message);

 private:
  struct Grant {
    std::string credential;
    policy::Endpoint endpoint;
  };

  Status bind(const std::string& message);
  std::vector<Grant> grants() const;
  Task<std::string> list();
  Task<std::string> sign(std::string message);
  Task<std::string> refuse(std::string reason, std::string why, policy::Endpoint endpoint);

  SshSandbox& sandbox_;
  bool tried_to_bind_ = false;
  // These are empty until a server's signature has been verified.
  std::string binding_;
  std::string session_id_;
  std::string host_key_;
};

}  // namespace paddock::egress
