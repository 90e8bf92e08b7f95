#pragma once

#include "api/reception.h"

namespace paddock::api {

// The control API on one connection: identifies the caller of each request, and finds its route.
class Router final : public Reception {
 public:
  using Reception::Reception;

  Task<http::Response> handle(http::Request request) override;
};

}  // namespace paddock::api
