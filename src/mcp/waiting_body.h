#pragma once

#include <functional>
#include "mcp/call.h"

namespace paddock::mcp {

// The events of a call that waits for a person: signs of life, and then the answer.
class WaitingBody final : public http::Body {
 public:
  // Sends or refuses a call that has its verdict.
  using Conclude = std::function<Task<http::Response>(Call&)>;

  WaitingBody(std::shared_ptr<Call> call, Conclude conclude)
      : call_(std::move(call)), conclude_(std::move(conclude)) {}
  Task<Result<std::string_view>> read() override;

 private:
  Task<std::string> as_one_event(http::Response response);

  std::shared_ptr<Call> call_;
  Conclude conclude_;
  std::int64_t beats_ = 0;
  bool concluded_ = false;
  std::string out_;
  http::Response stream_;
};

}  // namespace paddock::mcp
