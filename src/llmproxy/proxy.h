#pragma once

#include <set>
#include <string>

#include "llmproxy/exchange.h"
#include "policy/profile.h"

namespace paddock::llmproxy {

// The stage that turns one sandbox's model requests into turns. Other requests pass it by.
class Proxy final : public http::Handler {
 public:
  Proxy(Loop& loop, Workers& workers, const policy::Profile& profile, store::Timeline& timeline,
        http::Handler& next)
      : loop_(loop), workers_(workers), profile_(profile), timeline_(timeline), next_(next) {}

  Task<http::Response> handle(http::Request request) override;

 private:
  Task<Status> prepare(http::Request& request, Exchange& exchange, bool appends);
  Task<Result<Strings>> open_conversation(http::Request& request, Exchange& exchange, bool appends);
  Task<http::Response> record(std::unique_ptr<Exchange> exchange, http::Response response);

  Loop& loop_;
  Workers& workers_;
  const policy::Profile& profile_;
  store::Timeline& timeline_;
  http::Handler& next_;
  std::set<std::string> busy_;  // conversations with a request under way
};

// Answers GET http://paddock.internal/conversations/NAME from the sandbox's own history.
class ConversationReader final : public http::Handler {
 public:
  explicit ConversationReader(store::Timeline& timeline) : timeline_(timeline) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  store::Timeline& timeline_;
};

}  // namespace paddock::llmproxy
