#include "http/dialer.h"

#include "http/resolver.h"
#include "http/wire.h"

namespace paddock::http {
namespace {

constexpr Duration handshake_timeout = 30s;

}  // namespace

std::string authority_of(const Destination& destination) {
  return contains(destination.host, ":")
             ? fmt::format("[{}]:{}", destination.host, destination.port)
             : fmt::format("{}:{}", destination.host, destination.port);
}

Dialer::Dialer(Resolver& resolver, Strings roots, std::optional<UpstreamProxy> proxy)
    : resolver_(resolver), tls_(std::move(roots)), proxy_(std::move(proxy)) {}

const UpstreamProxy* Dialer::proxy_for(const std::string& host) const {
  return proxy_ && proxy_->covers(host) ? &*proxy_ : nullptr;
}

Task<Result<std::shared_ptr<Stream>>> Dialer::connect_to_proxy(const UpstreamProxy& proxy) {
  const std::string context = fmt::format("the upstream proxy {}:{}", proxy.host, proxy.port);
  const auto resolved = co_await resolver_.resolve(proxy.host);
  if (!resolved) co_return resolved.error().within(context);
  auto socket = co_await dial(resolved->addresses, proxy.port);
  if (!socket) co_return socket.error().within(context);
  co_return std::make_shared<Stream>(std::move(*socket));
}

Task<Result<std::shared_ptr<Stream>>> Dialer::connect(Destination destination) {
  const UpstreamProxy* proxy = proxy_for(destination.host);
  if (proxy == nullptr) {
    CO_ASSIGN(Fd socket, co_await dial(destination.addresses, destination.port));
    co_return std::make_shared<Stream>(std::move(socket));
  }
  CO_ASSIGN(std::shared_ptr<Stream> stream, co_await connect_to_proxy(*proxy));
  Request request;
  request.method = "CONNECT";
  request.target = authority_of(destination);
  request.headers.add("Host", request.target);
  if (!proxy->authorization.empty()) {
    request.headers.add("Proxy-Authorization", proxy->authorization.reveal());
  }
  CO_TRY(co_await write_request(*stream, request, handshake_timeout));
  const ReplyOptions options{handshake_timeout, true};
  const auto response = co_await read_response(stream, options);
  if (!response) co_return response.error().within("the upstream proxy");
  if (response->status / 100 != 2)
    co_return fail("the upstream proxy answered {}", response->status);
  co_return stream;
}

Task<Result<std::shared_ptr<Stream>>> Dialer::connect_tls(Destination destination,
                                                          std::string protocols) {
  CO_ASSIGN(SslPtr ssl, tls_.new_session(destination.host, protocols));
  CO_ASSIGN(std::shared_ptr<Stream> stream, co_await connect(destination));
  CO_TRY(co_await stream->start_tls(std::move(ssl), handshake_timeout));
  co_return stream;
}

}  // namespace paddock::http
