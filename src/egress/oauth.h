#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "base/json.h"
#include "egress/sources.h"
#include "http/client.h"
#include "policy/profile.h"

namespace paddock::egress {

// What a token server has issued for one refresh token, one client's secret or one app's key.
struct Grant {
  struct Access {
    std::shared_ptr<const Secret> token;
    std::int64_t got_at = 0;
    std::int64_t renew_at = 0;
  };

  std::string key;                                   // derived from the user's secret
  std::map<std::string, Access> access;              // by what was asked for
  std::deque<std::shared_ptr<const Secret>> issued;  // the latest tokens, to be scrubbed
  std::shared_ptr<const Secret> refresh_token;       // once the server has replaced the user's
  bool renewing = false;
  Signal renewed;
  std::optional<Error> failure;
  std::int64_t failed_at = 0;

  // A server has turned the token down.
  void doubt(const Secret& token);
};

// Renews access tokens for all sandboxes. Those with the same secret share a grant, and a grant has
// one renewal at a time, because a server that rotates refresh tokens takes reuse for theft.
class TokenBroker {
 public:
  TokenBroker(Workers& workers, http::Client& client, std::string folder)
      : workers_(workers), client_(client), folder_(std::move(folder)) {}

  // It lasts while somebody holds it.
  std::shared_ptr<Grant> grant_for(const policy::Credential& rules, const Material& material);

  struct Token {
    std::shared_ptr<const Secret> value;
    bool is_new = false;
  };
  // `profile` says which private addresses the server may have. The error is fit for the agent.
  Task<Result<Token>> access_token(std::shared_ptr<Grant> grant, const policy::Credential& rules,
                                   const Material& material, const policy::Profile& profile);

 private:
  Task<Result<Grant::Access>> renew(std::shared_ptr<Grant> grant, const policy::Credential& rules,
                                    const Material& material, const policy::Profile& profile);
  Task<Result<Json>> ask(http::Call call, const policy::Credential& rules,
                         const policy::Profile& profile);
  Task<Status> restore(Grant& grant, const Material& material);
  Task<Status> save(const Grant& grant);
  std::string file_of(const Grant& grant) const;

  Workers& workers_;
  http::Client& client_;
  std::string folder_;
  std::map<std::string, std::weak_ptr<Grant>> grants_;
  std::map<std::string, std::shared_ptr<Grant>> unsaved_;  // their refresh token is only here
};

}  // namespace paddock::egress
