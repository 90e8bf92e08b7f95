#include "http/client.h"

#include "http/resolver.h"
#include "http/upstream.h"

namespace paddock::http {

struct Client::Call {
  std::optional<Result<Reply>> outcome;
  Signal ended;
};

std::string host_header(const Destination& destination) {
  std::string authority = authority_of(destination);
  if (destination.port == (destination.tls ? 443 : 80)) authority.resize(authority.rfind(':'));
  return authority;
}

Task<Result<Response>> Client::send(Request request) {
  CO_ASSIGN(const Resolution resolved, co_await resolver_.resolve(request.destination.host));
  if (resolved.addresses.empty() && !resolved.by_proxy)
    co_return fail("{} has no address", request.destination.host);
  request.destination.addresses = resolved.addresses;
  if (!request.headers.has("host")) request.headers.add("Host", host_header(request.destination));
  request.headers.set("User-Agent", "paddock");
  co_return co_await upstream_.send(std::move(request), "daemon");
}

Task<Result<Client::Reply>> Client::exchange(Request request, size_t limit) {
  CO_ASSIGN(Response response, co_await send(std::move(request)));
  CO_ASSIGN(std::string body, co_await read_whole(response.body.get(), limit));
  co_return Reply{response.status, std::move(response.headers), std::move(body)};
}

Task<> Client::run(std::shared_ptr<Call> call, Request request, size_t limit) {
  call->outcome = co_await exchange(std::move(request), limit);
  call->ended.notify();
}

Task<Result<Client::Reply>> Client::fetch(Request request, Duration timeout, size_t limit) {
  const auto call = std::make_shared<Call>();
  const std::shared_ptr<Cancellation> abandoned = request.abandoned;
  loop_.spawn(run(call, std::move(request), limit));
  if (!call->outcome) co_await call->ended.wait(timeout);
  if (std::optional<Result<Reply>>& outcome = call->outcome) co_return std::move(*outcome);
  abandoned->cancel();
  co_return fail(Fault::Timeout, "no answer came within {}", format_duration(timeout));
}

}  // namespace paddock::http
