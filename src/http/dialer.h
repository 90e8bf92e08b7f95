#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/secret.h"
#include "http/message.h"
#include "http/tls_client.h"

namespace paddock::http {

// A company's proxy, which is the only way out of its network.
struct UpstreamProxy {
  std::string host;
  std::uint16_t port = 0;
  Secret authorization;                            // the header's value, if it needs one
  std::function<bool(const std::string&)> covers;  // whether a host is reached through it
};

class Resolver;

// Opens connections to real servers: to `destination.addresses` alone, or through the proxy.
class Dialer {
 public:
  // `roots` are PEM files of the authorities that servers are checked against.
  Dialer(Resolver& resolver, Strings roots, std::optional<UpstreamProxy> proxy);
  Dialer(const Dialer&) = delete;

  // Null where the host is reached directly.
  const UpstreamProxy* proxy_for(const std::string& host) const;

  // A plain connection, which may already hold the server's first bytes.
  Task<Result<std::shared_ptr<Stream>>> connect(Destination destination);
  // One to the proxy itself, which is sent plain HTTP as whole URLs.
  Task<Result<std::shared_ptr<Stream>>> connect_to_proxy(const UpstreamProxy& proxy);
  // One with TLS, verified against `destination.host`. `protocols` is a list in ALPN's form;
  // Fault::Conflict means that the server speaks none of them.
  Task<Result<std::shared_ptr<Stream>>> connect_tls(Destination destination, std::string protocols);

 private:
  Resolver& resolver_;
  TlsClient tls_;
  std::optional<UpstreamProxy> proxy_;
};

// "host:port", with brackets for IPv6.
std::string authority_of(const Destination& destination);

}  // namespace paddock::http
