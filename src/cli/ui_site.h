#pragma once

#include "cli/client.h"

namespace paddock::cli {

// What a request to the dashboard is checked against.
struct Site {
  Strings hosts;  // in lower case, without ports; an IPv6 address is in brackets
  std::string token;
  bool tls = false;
};

// Answers one browser connection: with the page's files, or with what the daemon says.
class SiteHandler final : public http::Handler {
 public:
  // `peer` is the connection's far end, as IP:PORT.
  SiteHandler(const Site& site, Client& client, std::string peer)
      : site_(site), client_(client), peer_(std::move(peer)) {}

  Task<http::Response> handle(http::Request request) override;

 private:
  Task<Result<http::Response>> answer(http::Request& request);
  Task<Result<http::Response>> apply(http::Request& request);
  Task<Result<http::Response>> relay(http::Request& request);

  const Site& site_;
  Client& client_;
  std::string peer_;
};

}  // namespace paddock::cli
