#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llmproxy/dialect.h"
#include "policy/tools.h"

// The tool calls in a reply as its client would assemble them, and that reply without some of them.

namespace paddock::llmproxy {

// A reply that is not streamed is one event with only `data`, or a list of such.
using Events = std::vector<http::SseEvent>;
using Calls = std::vector<policy::ToolCall>;
// For each call, what the agent is told in its place; empty for one that goes on.
using Notices = Strings;

// How one dialect spells the calls that its client runs.
class CallFormat {
 public:
  virtual ~CallFormat() = default;

  // Whether a client could begin a call from this JSON text.
  virtual bool carries_call(std::string_view data) const = 0;
  // Fails where two clients could assemble different calls.
  virtual Result<Calls> calls_in(const Events& events) const = 0;
  // Leaves alone the events before the first that carries a call. One that it changes has no `raw`.
  virtual Result<Events> without(Events events, const Notices& notices) const = 0;
  // What keeps a client waiting after it has had these events, and changes nothing for it.
  virtual std::string keep_alive(const Events& sent) const = 0;
};

// A whole reply, in the bytes that its client is sent.
struct WireReply {
  const Dialect* dialect = nullptr;
  bool streamed = false;
  std::string bytes;

  Result<Calls> calls() const;
  Result<WireReply> without(const Notices& notices) const;
  // As the client would send them back.
  Result<Strings> messages() const;
};

std::string notice_for(const policy::ToolCall& call, std::string_view why);
// How every notice begins.
inline constexpr std::string_view notice_opening = "Paddock did not let the call of the tool";
// The reply's messages with every call withheld; none if it has no call.
Result<Strings> messages_while_held(const WireReply& reply);

// Also true of a call outside any `data` field, which a client that expects no stream might read.
bool carries_call(const Dialect& dialect, const http::SseEvent& event);
Events events_in(std::string_view stream);

Error ambiguous(std::string_view what);
// The notices that are not empty, as one text.
std::string joined_notices(const Notices& notices);

}  // namespace paddock::llmproxy
