#pragma once

#include <memory>
#include <string>

#include "http/stream.h"

struct ssl_ctx_st;

namespace paddock::http {

// The serving side of TLS under a certificate that the user brings.
class TlsServer {
 public:
  // Both are PEM files; the certificate's may go on with its chain.
  static Result<TlsServer> open(const std::string& certificate_file, const std::string& key_file);
  // For Stream::start_tls().
  Result<SslPtr> new_session() const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace paddock::http
