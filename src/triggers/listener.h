#pragma once

#include "http/tls_server.h"
#include "triggers/chains.h"
#include "triggers/slack/slack.h"

namespace paddock::triggers {

inline constexpr size_t max_payload_bytes = 2 * mib;

// The port on which webhooks and Slack's Events API come in. Only a signature counts there.
class Listener {
 public:
  Listener(const Facilities& facilities, Slack& slack, const Chains& chains)
      : facilities_(facilities), slack_(slack), chains_(chains) {}

  // Listens, if the configuration says where.
  Status start();
  // Reads the certificate again.
  Status reload();
  // Leaves new connections to the next daemon, and gives those that are here time to be answered.
  Task<> finish();

 private:
  class Visitor;
  Task<> accept_all();
  Task<> serve(std::shared_ptr<Visitor> visitor);
  static Task<> cut_when_late(std::weak_ptr<Visitor> visitor);
  Task<Result<http::Response>> answer(http::Request& request);
  Task<Result<http::Response>> take_webhook(std::string name, const http::Headers& headers,
                                            std::string body);
  Task<Result<http::Response>> take_slack(const http::Headers& headers, std::string body);

  const Facilities& facilities_;
  Slack& slack_;
  const Chains& chains_;
  AsyncFd socket_;
  std::optional<http::TlsServer> tls_;
  size_t visitors_ = 0;
};

}  // namespace paddock::triggers
