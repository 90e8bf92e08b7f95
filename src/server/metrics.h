#pragma once

#include "http/message.h"
#include "sandbox/facilities.h"
#include "store/timeline.h"
#include "supervisor/registry.h"

namespace paddock::server {

// GET /metrics in Prometheus's text format. It names no caller, sandbox or host, and asks for no
// login.
class Metrics final : public http::Handler {
 public:
  Metrics(const Facilities& facilities, const supervisor::Registry& registry)
      : facilities_(facilities), registry_(registry) {}

  Status start(const policy::Endpoint& endpoint);
  void count_reload(bool succeeded) { ++(succeeded ? good_reloads_ : bad_reloads_); }

  Task<http::Response> handle(http::Request request) override;

 private:
  Task<> accept_all();
  Task<> serve(Fd socket);

  const Facilities& facilities_;
  const supervisor::Registry& registry_;
  AsyncFd listener_;
  size_t connections_ = 0;
  store::EventCounts events_;
  std::int64_t good_reloads_ = 0;
  std::int64_t bad_reloads_ = 0;
};

}  // namespace paddock::server
