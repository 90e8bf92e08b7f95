#pragma once

#include <chrono>

#include "http/message.h"
#include "http/resolver.h"
#include "http/tls_client.h"

namespace paddock::cli {

// Connections to the service at $PADDOCK_URL, with verified TLS.
class RemoteService {
 public:
  using StreamPtr = std::shared_ptr<http::Stream>;

  // Also needs $PADDOCK_TOKEN, and trusts $PADDOCK_CA alone if that is set.
  static Result<RemoteService> from_environment();

  Task<Result<StreamPtr>> connect();
  // Takes back a connection whose reply has been read, so that a typed key costs no handshake.
  void keep(StreamPtr stream);

  std::string authority() const;
  // Known once it has connected.
  bool is_on_this_host() const { return is_on_this_host_; }

 private:
  using Clock = std::chrono::steady_clock;

  RemoteService(http::Destination destination, std::string roots)
      : destination_(std::move(destination)), tls_({std::move(roots)}) {}

  Task<Result<StreamPtr>> connect_afresh();

  http::Destination destination_;
  http::TlsClient tls_;
  bool is_on_this_host_ = true;
  StreamPtr spare_;
  Clock::time_point spare_since_;
};

}  // namespace paddock::cli
