#pragma once

#include "api/reception.h"
#include "e2b/routes.h"

namespace paddock::e2b {

// E2B's protocol on one connection: the control plane, and what is inside each sandbox.
class Front final : public api::Reception {
 public:
  using Reception::Reception;

  Task<http::Response> handle(http::Request request) override;

 private:
  RawReply dispatch(http::Request request);
  Task<Result<Pass>> authenticate(const Route* route, const http::Request& request) const;
};

}  // namespace paddock::e2b
