#pragma once

#include "egress/judge.h"
#include "http/allowance.h"
#include "http/upstream.h"

// The first and the last stage of a request's path.

namespace paddock::egress {

// Passes on what the profile allows, with the addresses that may be dialled.
class PolicyStage final : public http::Handler {
 public:
  PolicyStage(Judge& judge, http::Handler& next, Workers& workers);
  Task<http::Response> handle(http::Request request) override;
  // The same, for a request that has a decision and a next stage of its own.
  Task<http::Response> enforce(http::Request request, policy::Decision decision,
                               http::Handler& next);

 private:
  // Reads the whole request, so that a person can see it.
  Task<Result<policy::Ask>> hold(http::Request& request, bool only_reads,
                                 http::Allowance::Share& counted);

  Judge& judge_;
  http::Handler& next_;
  Workers& workers_;
  http::Allowance memory_;
};

class SendStage final : public http::Handler {
 public:
  SendStage(Judge& judge, http::Upstream& upstream, std::string pool)
      : judge_(judge), upstream_(upstream), pool_(std::move(pool)) {}
  SendStage(const SendStage&) = delete;
  ~SendStage() override { upstream_.forget(pool_); }
  Task<http::Response> handle(http::Request request) override;

 private:
  Judge& judge_;
  http::Upstream& upstream_;
  std::string pool_;
};

}  // namespace paddock::egress
