#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "policy/endpoint.h"

namespace paddock::config {

// The proxy that the daemon's own connections go through.
struct UpstreamProxy {
  policy::Endpoint endpoint;
  std::string user_and_password;  // "user:password", decoded; empty if it needs none
  Strings direct;                 // as in NO_PROXY

  // "[http://][user:password@]host[:port]". No message repeats the password.
  static Result<UpstreamProxy> parse(std::string_view url);
  bool covers(const std::string& host) const;

  bool operator==(const UpstreamProxy&) const = default;
};

}  // namespace paddock::config
