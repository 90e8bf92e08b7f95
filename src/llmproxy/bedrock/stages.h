#pragma once

#include "http/message.h"
#include "policy/profile.h"

// Between these two stages a reply of Bedrock's looks like one of Anthropic's. So it is scrubbed,
// recorded, gated and replayed by code that knows no frames.

namespace paddock::llmproxy::bedrock {

// Next to the provider: takes a stream out of its frames.
class UnframingStage final : public http::Handler {
 public:
  UnframingStage(const policy::Profile& profile, http::Handler& next)
      : profile_(profile), next_(next) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  const policy::Profile& profile_;
  http::Handler& next_;
};

// Next to the client: frames a stream, and gives Paddock's refusals the shape of AWS's errors.
class FramingStage final : public http::Handler {
 public:
  FramingStage(const policy::Profile& profile, http::Handler& next)
      : profile_(profile), next_(next) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  const policy::Profile& profile_;
  http::Handler& next_;
};

}  // namespace paddock::llmproxy::bedrock
