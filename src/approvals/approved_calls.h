#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>

#include "policy/tools.h"

namespace paddock::approvals {

// A model's call of a server's tool comes to the gate twice: in the reply, under the agent's name
// for the tool, and on its way to the server. This carries a person's yes from the first to the
// second.
class ApprovedCalls {
 public:
  using Clock = std::chrono::steady_clock;

  // `calls` are those that the model's call spelled out.
  void add(const std::vector<policy::SpelledCall>& calls, const std::string& approval,
           Clock::time_point now);
  // The approval of a call of that server's tool with the same arguments, which is then used up.
  // With `for_this_server`, the agent's name for the tool must also name the server.
  std::optional<std::string> take(const policy::ToolCall& call, bool for_this_server,
                                  Clock::time_point now);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    Strings words;  // of the name
    std::string digest;
    std::string approval;
    Clock::time_point ends;
  };

  std::deque<Entry> entries_;
};

}  // namespace paddock::approvals
