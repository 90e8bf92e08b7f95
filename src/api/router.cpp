#include "api/router.h"

#include "api/endpoints.h"

namespace paddock::api {

Task<http::Response> Router::handle(http::Request request) {
  if (const Status welcome = check_welcome(); !welcome) co_return error_response(welcome.error());
  const Status known =
      log_in(identify(peer(), request.headers.get("authorization"), backend().facilities.config));
  if (!known) {
    http::Response response = error_response(known.error());
    if (!peer().on_tcp) co_return response;
    response.status = 401;
    response.headers.add("WWW-Authenticate", "Bearer");
    co_return response;
  }
  const Strings segments = split(request.path(), "/");
  for (const Endpoint& endpoint : all_endpoints()) {
    const contract::Operation& operation = *endpoint.route.operation;
    auto parameters = operation.method == request.method ? operation.match(segments) : std::nullopt;
    if (!parameters) continue;
    auto response =
        co_await perform(operation, endpoint.answer, std::move(request), std::move(*parameters));
    if (!response) co_return error_response(response.error());
    co_return std::move(*response);
  }
  co_return error_response(fail(Fault::NotFound, "this daemon has no route {} {}",
                                printable(request.method),
                                printable(shorten(request.path(), 200))));
}

}  // namespace paddock::api
