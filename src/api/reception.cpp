#include "api/reception.h"

#include "api/call_record.h"
#include "api/operators.h"
#include "api/own_sockets.h"
#include "api/scopes.h"

namespace paddock::api {

bool Reception::is_revoked() const {
  if (latest_.owner.empty()) return false;
  const config::DaemonConfig& config = backend_.facilities.config;
  const auto now =
      has_seen_token() ? identify_token(latest_.digest, config) : identify(peer_, "", config);
  return !now || *now != latest_;
}

Status Reception::check_welcome() const {
  if (!refusal_) return done;
  record_failed_login(backend_.facilities, peer_, *refusal_);
  return *refusal_;
}

Status Reception::log_in(const Result<Identity>& identity) {
  if (!identity) {
    record_failed_login(backend_.facilities, peer_, identity.error());
    return identity.error();
  }
  latest_ = *identity;
  return done;
}

// A relay, such as `paddock ui`, names the TCP client for which it calls.
Task<Status> Reception::check_client(const http::Request& request) const {
  for (const auto& field : request.headers) {
    if (!equal_ignoring_case(field.name, "paddock-client")) continue;
    CO_ASSIGN(const SocketName client, SocketName::parse(field.value));
    // A client that has gone reads no reply, so only a change needs it to be there still.
    const auto check = [&] {
      return request.method == "GET" ? check_not_own(client) : check_open_and_not_own(client);
    };
    CO_TRY(co_await backend_.facilities.workers.run(check));
  }
  co_return done;
}

Task<Status> Reception::admit(const contract::Operation& operation, Call& call) const {
  const Need need = need_of(operation);
  CO_TRY(check_need(call.identity, need));
  if (peer_.enclosed && need.scopes == Strings{"approve"})
    co_return fail(Fault::Denied, "no approval comes from a jail or another inner PID namespace");
  CO_TRY(co_await check_client(call.request));
  if (operation.names_sandbox()) CO_TRY(co_await admit_operator(call, operation));
  if (!call.may_touch("") && operation.names_sandbox()) CO_TRY(co_await call.entry());
  co_return done;
}

RawReply Reception::perform(const contract::Operation& operation, const Answer& answer,
                            http::Request request, Strings parameters) {
  Call call{backend_.facilities,   backend_.lifecycle, latest_.owner, std::move(request),
            std::move(parameters), latest_.actor,      latest_,       backend_};
  CallRecord record(call, operation, peer_);
  co_await record.record_attempt();
  const Status admitted = co_await admit(operation, call);
  Result<http::Response> response = http::Response();
  if (admitted) {
    response = co_await answer(call);
  } else {
    response = admitted.error();
  }
  if (!response && response.error().kind == Fault::Denied)
    co_await record.record_refusal(response.error());
  co_return response;
}

}  // namespace paddock::api
