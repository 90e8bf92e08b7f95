#pragma once

#include "llmproxy/exchange.h"
#include "policy/gate.h"

// What a model's reply waits for, answering at once.

namespace paddock {

struct NoFiles final : llmproxy::FileKeeper {
  std::unique_ptr<Ticket> begin() override { return nullptr; }
  Task<bool> wait_for(std::int64_t /*turn*/, Duration /*timeout*/) override { co_return true; }
  void release(std::int64_t /*turn*/, Strings /*calls*/) override {}
};

class FakeGate final : public policy::Gate {
 public:
  struct Decided final : policy::Hearing {
    Task<const policy::Verdict*> wait(Duration /*timeout*/) override { co_return &verdict; }
    policy::Verdict verdict;
  };

  std::unique_ptr<policy::Hearing> submit(policy::ToolCall call) override {
    heard += call.name + call.arguments;
    auto hearing = std::make_unique<Decided>();
    hearing->verdict = {!call.name.starts_with(denied), "denied", "no"};
    return hearing;
  }
  Task<policy::Verdict> ask(policy::Ask /*question*/, Cancellation& /*abandoned*/) override {
    co_return policy::Verdict();
  }
  Task<> offer(std::string /*rule*/, Cancellation& /*abandoned*/) override { co_return; }
  void count_refusal() override {}
  bool is_frozen() const override { return false; }

  std::string denied = "bad";  // how the names of denied tools start
  std::string heard;
};

}  // namespace paddock
