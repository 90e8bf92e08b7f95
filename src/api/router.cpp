#include "api/router.h"

#include "api/call_record.h"
#include "api/operators.h"
#include "api/own_sockets.h"
#include "api/scopes.h"

namespace paddock::api {

bool Router::is_revoked() const {
  if (latest_.owner.empty()) return false;
  const auto now = has_seen_token() ? identify_token(latest_.digest, facilities_.config)
                                    : identify(peer_, "", facilities_.config);
  return !now || *now != latest_;
}

// A relay, such as `paddock ui`, names the TCP client for which it calls.
Task<Status> Router::check_client(const http::Request& request) const {
  for (const auto& field : request.headers) {
    if (!equal_ignoring_case(field.name, "paddock-client")) continue;
    CO_ASSIGN(const SocketName client, SocketName::parse(field.value));
    // A client that has gone reads no reply, so only a change needs it to be there still.
    const auto check = [&] {
      return request.method == "GET" ? check_not_own(client) : check_open_and_not_own(client);
    };
    CO_TRY(co_await facilities_.workers.run(check));
  }
  co_return done;
}

RawReply Router::answer(const Endpoint& endpoint, Call& call) const {
  const contract::Operation& operation = *endpoint.route.operation;
  const Need need = need_of(operation, facilities_.config.is_service());
  CO_TRY(check_need(call.identity, need));
  if (peer_.enclosed && need.scopes == Strings{"approve"})
    co_return fail(Fault::Denied, "no approval comes from a jail or another inner PID namespace");
  CO_TRY(co_await check_client(call.request));
  if (operation.names_sandbox()) CO_TRY(co_await admit_operator(call, operation));
  if (!call.may_touch("") && operation.names_sandbox()) CO_TRY(co_await call.entry());
  co_return co_await endpoint.answer(call);
}

Task<http::Response> Router::handle(http::Request request) {
  if (refusal_) {
    record_failed_login(facilities_, peer_, *refusal_);
    co_return error_response(*refusal_);
  }
  const auto identity = identify(peer_, request.headers.get("authorization"), facilities_.config);
  if (!identity) {
    record_failed_login(facilities_, peer_, identity.error());
    http::Response response = error_response(identity.error());
    if (!peer_.on_tcp) co_return response;
    response.status = 401;
    response.headers.add("WWW-Authenticate", "Bearer");
    co_return response;
  }
  latest_ = *identity;
  const Strings segments = split(request.path(), "/");
  for (const Endpoint& endpoint : all_endpoints()) {
    const contract::Operation& operation = *endpoint.route.operation;
    auto parameters = operation.method == request.method ? operation.match(segments) : std::nullopt;
    if (!parameters) continue;
    Call call{facilities_,
              backend_.lifecycle,
              identity->owner,
              std::move(request),
              std::move(*parameters),
              identity->actor,
              *identity,
              backend_};
    CallRecord record(call, operation, peer_);
    co_await record.record_attempt();
    auto response = co_await answer(endpoint, call);
    if (!response && response.error().kind == Fault::Denied)
      co_await record.record_refusal(response.error());
    if (!response) co_return error_response(response.error());
    co_return std::move(*response);
  }
  co_return error_response(fail(Fault::NotFound, "this daemon has no route {} {}",
                                printable(request.method),
                                printable(shorten(request.path(), 200))));
}

}  // namespace paddock::api
