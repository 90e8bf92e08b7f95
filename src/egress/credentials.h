#pragma once

#include "egress/aws.h"
#include "egress/judge.h"
#include "egress/scrubber.h"
#include "egress/vault.h"

namespace paddock::egress {

class TokenBroker;

// On a credential's hosts: puts the secret in for the placeholder, refuses any other key, and takes
// the secret out of the reply again.
class CredentialStage final : public http::Handler {
 public:
  CredentialStage(Judge& judge, Vault& vault, TokenBroker& tokens, Workers& workers,
                  http::Handler& next)
      : judge_(judge), vault_(vault), tokens_(tokens), hasher_(workers), next_(next) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  class Passage;
  // A scrubber for the secrets of one host, kept for as long as they stay the same.
  struct Prepared {
    std::vector<std::shared_ptr<const void>> secrets;
    Scrubber scrubber;
  };

  Judge& judge_;
  Vault& vault_;
  TokenBroker& tokens_;
  BodyHasher hasher_;
  http::Handler& next_;
  std::map<Strings, Prepared> prepared_;  // by the names of the credentials
};

}  // namespace paddock::egress
