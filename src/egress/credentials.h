#pragma once

#include <map>
#include <string>

#include "egress/judge.h"
#include "egress/scrubber.h"

namespace paddock::egress {

struct HeldCredential {
  policy::Credential rules;
  std::string placeholder;
  bool in_use = false;  // the jail was given the placeholder
  Secret secret;        // empty while the daemon does not have it
};
using Vault = std::map<std::string, HeldCredential>;

// Stable for a sandbox, different for each, and unrelated to the secret.
std::string make_placeholder(const std::string& seed, const std::string& name,
                             const policy::Credential& credential);

// On a credential's hosts: puts the secret in for the placeholder, refuses any other key, and takes
// the secret out of the reply again.
class CredentialStage final : public http::Handler {
 public:
  CredentialStage(Judge& judge, const Vault& vault, http::Handler& next)
      : judge_(judge), vault_(vault), next_(next) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  Judge& judge_;
  const Vault& vault_;
  http::Handler& next_;
};

}  // namespace paddock::egress
