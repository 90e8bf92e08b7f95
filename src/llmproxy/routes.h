#pragma once

#include <optional>

#include "http/message.h"
#include "llmproxy/denial.h"
#include "llmproxy/dialect.h"
#include "policy/profile.h"

// What may be asked of a model's host. Whatever could spend money is metered or refused.

namespace paddock::llmproxy {

struct Route {
  const Dialect* dialect = nullptr;  // null: the request is no dialect's
  Operation operation = Operation::Other;
  std::string path;  // decoded
  std::optional<Denial> denial;
  // The provider keeps this reply for all who have the key, so it must be the sandbox's own.
  std::string stored_response;
};

Route route_of(const http::Request& request, const policy::Llm& llm);

// Whether the profile allows the request's models and hosted tools.
std::optional<Denial> check_request(const ModelRequest& request, const policy::Llm& llm);

}  // namespace paddock::llmproxy
