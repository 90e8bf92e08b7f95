#pragma once

#include <memory>
#include <string>

#include "base/async.h"
#include "base/json.h"
#include "policy/tools.h"

// What the stages of a jail's way out need from the supervisor: tool calls judged, and a person
// asked.

namespace paddock::policy {

// Something that waits for a person.
struct Ask {
  std::string kind;     // "tool", "request" or "host"
  std::string summary;  // one printable line, which goes on the timeline
  std::string rule;     // the one that asks
  JsonObject details;   // all of it, for the person; never stored
  std::string digest;   // equal for the things that one approval covers
  // Whether allowing it once lets all repeats go that are waiting, rather than one of them.
  bool harmless_to_repeat = false;
};

struct Verdict {
  bool allowed = false;
  std::string reason;    // of a refusal: a stable word for programs,
  std::string why;       // and a printable sentence without its full stop
  std::string approval;  // the id of the approval that decided, if one did
};

// One tool call being judged. Destroying it withdraws the call.
class Hearing {
 public:
  virtual ~Hearing() = default;
  // Null if there is no verdict by then. A verdict is on the timeline before it is given, and stays
  // valid as long as the hearing.
  virtual Task<const Verdict*> wait(Duration timeout) = 0;
};

// One jail's. All that is waiting is refused when the jail ends.
class Gate {
 public:
  virtual ~Gate() = default;
  // Applies [[tools]], its rates and its approvals, and records the call. Calls count against the
  // rates in the order in which they are submitted.
  virtual std::unique_ptr<Hearing> submit(ToolCall call) = 0;
  virtual Task<Verdict> ask(Ask question, Cancellation& abandoned) = 0;
  // Gives a user at a terminal a moment to add that rule. It grants nothing by itself.
  virtual Task<> offer(std::string rule, Cancellation& abandoned) = 0;
  // Counts a refusal by the network rules towards [refusals].
  virtual void count_refusal() = 0;
  // While this holds, nothing is let out.
  virtual bool is_frozen() const = 0;
};

}  // namespace paddock::policy
