#pragma once

#include "api/call.h"
#include "contract/openapi.h"

namespace paddock::api {

// A route of the contract with the function that answers it.
struct Endpoint {
  contract::Documented route;
  std::function<RawReply(Call&)> answer;
};

template <class Answer, class Request, class Handler>
RawReply answer_with(const contract::Operation& operation, Handler handler, Call& call) {
  Request request;
  if constexpr (!std::is_same_v<Request, Nothing>)
    CO_TRY(co_await call.read(operation, request.fields()));
  const auto begin = [&] {
    if constexpr (std::is_same_v<Request, Nothing>) {
      return handler(call);
    } else {
      return handler(call, request);
    }
  };
  CO_ASSIGN(auto given, co_await begin());
  if constexpr (std::is_same_v<decltype(given), http::Response>) {
    co_return given;
  } else {
    static_assert(std::is_same_v<decltype(given), Answer>, "that is not this route's reply");
    if (std::is_same_v<Answer, Nothing>) co_return http::Response{.status = 204};
    co_return json_response(contract::encode(given),
                            operation.status != 0 ? operation.status : 200);
  }
}

// The handler takes the call, and the route's request if it has one.
template <class Request, class Answer, class Handler>
Endpoint serve(const contract::Route<Request, Answer>& route, Handler handler) {
  return {route, [&route, handler](Call& call) {
            return answer_with<Answer, Request>(route, handler, call);
          }};
}

using Endpoints = std::vector<Endpoint>;

// Each is in the file of its name.
Endpoints sandbox_routes();
Endpoints process_routes();
Endpoints command_routes();
Endpoints budget_routes();
Endpoints price_routes();
Endpoints history_routes();
Endpoints approval_routes();
Endpoints audit_routes();
Endpoints dashboard_routes();
Endpoints event_routes();
Endpoints file_routes();
Endpoints mcp_routes();
Endpoints port_routes();
Endpoints contract_routes();
Endpoints checkpoint_routes();
Endpoints change_routes();
Endpoints apply_routes();
Endpoints fork_routes();
Endpoints replay_routes();
Endpoints snapshot_routes();
Endpoints disk_routes();
Endpoints transfer_routes();
Endpoints trigger_routes();

const Endpoints& all_endpoints();
// The text of docs/openapi.json.
std::string describe_endpoints();

}  // namespace paddock::api
