#pragma once

#include "contract/fields.h"

// Reaching a sandbox's ports through the proxy.

namespace paddock::contract {

struct PortSharing {
  std::int64_t port = 0;
  std::int64_t expires_in = 3600;

  Fields fields() {
    return {FIELD(port).required().about("From 1024 to 65535."),
            FIELD(expires_in).about("In seconds; at most a week.")};
  }
};

struct SharedPort {
  std::string url;
  std::string token;
  std::string link;
  std::string expires_at;

  Fields fields() {
    return {FIELD(url).about("The port's own origin."),
            FIELD(token).about("A program sends it as the header `Paddock-Port-Token`."),
            FIELD(link).about("It logs a browser in, and leads to `url`."),
            FIELD(expires_at).time()};
  }
};

}  // namespace paddock::contract
