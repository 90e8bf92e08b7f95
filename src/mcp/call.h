#pragma once

#include <memory>
#include <optional>
#include "mcp/intake.h"
#include "mcp/messages.h"
#include "policy/gate.h"

namespace paddock::mcp {

// Names the place to which a client sends its messages, or one of those messages.
std::string address_of(const http::Destination& destination, std::string_view target);
std::string key_of(const http::Request& request, std::string_view id);

// An id as the timeline shows it.
std::string call_name(std::string_view id);

// A tools/call, from when it has been read until it is sent or refused.
struct Call {
  // Whether there is a verdict by then. A client that has gone gets one at once.
  Task<bool> wait(Duration patience);

  http::Request request;
  std::string server;
  Message message;
  std::string digest;  // of the server, the tool and the arguments
  std::unique_ptr<Intake> intake;
  std::unique_ptr<policy::Hearing> hearing;
  std::optional<policy::Verdict> verdict;
  bool cancelled = false;
  Cleanup listed;
};

}  // namespace paddock::mcp
