#pragma once

#include "http/message.h"
#include "policy/gate.h"
#include "policy/profile.h"
#include "store/timeline.h"

namespace paddock::mcp {

// The stage that holds MCP's tool calls to the profile. Other requests pass it by.
class Stage final : public http::Handler {
 public:
  Stage(const policy::Profile& profile, policy::Gate& gate, store::Timeline timeline,
        http::Handler& next)
      : profile_(profile), gate_(gate), timeline_(std::move(timeline)), next_(next) {}

  Task<http::Response> handle(http::Request request) override;

 private:
  const policy::Profile& profile_;
  policy::Gate& gate_;
  store::Timeline timeline_;
  http::Handler& next_;
};

}  // namespace paddock::mcp
