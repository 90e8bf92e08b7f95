#pragma once

#include <string>
#include <string_view>

#include "policy/endpoint.h"

namespace paddock::policy {

// An http or https URL.
struct Url {
  bool tls = false;
  Endpoint endpoint;
  std::string target;  // the path and the query, as written; "/" at the least

  static Result<Url> parse(std::string_view text);
};

}  // namespace paddock::policy
