#pragma once

#include "http/message.h"
#include "server/metrics.h"

namespace paddock::server {

// Serves /metrics, /healthz and /readyz, and asks for no login.
class MonitoringPort final : public http::Handler {
 public:
  MonitoringPort(Loop& loop, Health& health, Metrics& metrics)
      : loop_(loop), health_(health), metrics_(metrics) {}

  Status start(const policy::Endpoint& endpoint);

  Task<http::Response> handle(http::Request request) override;

 private:
  Task<> accept_all();
  Task<> serve(Fd socket);

  Loop& loop_;
  Health& health_;
  Metrics& metrics_;
  AsyncFd listener_;
  size_t connections_ = 0;
};

}  // namespace paddock::server
