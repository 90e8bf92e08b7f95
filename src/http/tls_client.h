#pragma once

#include <memory>
#include <string>

#include "base/text.h"
#include "http/stream.h"

struct ssl_ctx_st;

namespace paddock::http {

// The calling side of TLS, which verifies each server.
class TlsClient {
 public:
  // `roots` are PEM files of the authorities that servers are checked against.
  explicit TlsClient(Strings roots) : roots_(std::move(roots)) {}

  // For Stream::start_tls(). `protocols` is a list in ALPN's form.
  Result<SslPtr> new_session(const std::string& host, std::string_view protocols);

 private:
  Strings roots_;
  std::shared_ptr<ssl_ctx_st>
      context_;  // made at the first use, as reading the roots takes a while
};

}  // namespace paddock::http
