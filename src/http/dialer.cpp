#include "http/dialer.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "http/resolver.h"
#include "http/wire.h"

namespace paddock::http {
namespace {

constexpr Duration handshake_timeout = 30s;

Result<SSL_CTX*> new_context(const Strings& roots) {
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                            SSL_CTX_free);
  if (!context) return fail("cannot set up TLS");
  for (const std::string& file : roots) {
    if (SSL_CTX_load_verify_file(context.get(), file.c_str()) != 1) {
      ERR_clear_error();
      return fail("cannot read the certificates in {}", file);
    }
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Many servers close without TLS's farewell. HTTP's own framing shows a cut message.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  return context.release();
}

}  // namespace

std::string authority_of(const Destination& destination) {
  return contains(destination.host, ":")
             ? fmt::format("[{}]:{}", destination.host, destination.port)
             : fmt::format("{}:{}", destination.host, destination.port);
}

Dialer::Dialer(Resolver& resolver, Strings roots, std::optional<UpstreamProxy> proxy)
    : resolver_(resolver), roots_(std::move(roots)), proxy_(std::move(proxy)) {}

Dialer::~Dialer() {
  SSL_CTX_free(context_);
}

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

Result<SslPtr> Dialer::new_session(const std::string& host, std::string_view protocols) {
  if (context_ == nullptr) {
    ASSIGN(context_, new_context(roots_));
  }
  SslPtr ssl(SSL_new(context_));
  if (!ssl) return fail("cannot start a TLS session");
  X509_VERIFY_PARAM* checks = SSL_get0_param(ssl.get());
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool named = Address::parse(host)
                         ? X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1
                         : X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1 &&
                               SSL_set_tlsext_host_name(ssl.get(), host.c_str()) == 1;
  if (!named ||
      SSL_set_alpn_protos(ssl.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                          protocols.size()) != 0) {
    return fail("cannot start a TLS session");
  }
  SSL_set_connect_state(ssl.get());
  return ssl;
}

Task<Result<std::shared_ptr<Stream>>> Dialer::connect_tls(Destination destination,
                                                          std::string protocols) {
  CO_ASSIGN(SslPtr ssl, new_session(destination.host, protocols));
  CO_ASSIGN(std::shared_ptr<Stream> stream, co_await connect(destination));
  CO_TRY(co_await stream->start_tls(std::move(ssl), handshake_timeout));
  co_return stream;
}

}  // namespace paddock::http
