#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace paddock::mcp {

// A ticket lets an approved call be repeated once, with the answers that its server has asked for.
class Tickets {
 public:
  // A call that needed no approval gets none.
  void issue(const std::string& call_digest, const std::string& request_state,
             const std::string& approval);
  // Uses the ticket up, and returns its approval.
  std::optional<std::string> redeem(const std::string& call_digest,
                                    const std::string& request_state);

 private:
  using Clock = std::chrono::steady_clock;

  struct Ticket {
    std::string approval;
    Clock::time_point expires;
  };

  std::map<std::string, Ticket> tickets_;
};

}  // namespace paddock::mcp
