#pragma once

#include "llmproxy/claims.h"
#include "llmproxy/exchange.h"

namespace paddock::llmproxy {

// Answers http://paddock.internal/conversations/... from the sandbox's own history.
class ConversationRoutes final : public http::Handler {
 public:
  ConversationRoutes(Context& context, Claims& claims) : context_(context), claims_(claims) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  Task<Result<std::string>> answer(http::Request& request);
  Task<Result<std::string>> list();
  Task<Result<std::string>> show(std::string name, std::string turn);
  Task<Status> compact(std::string name, http::Request& request);

  Context& context_;
  Claims& claims_;
};

}  // namespace paddock::llmproxy
