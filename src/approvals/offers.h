#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>

#include "base/async.h"
#include "base/text.h"

namespace paddock::approvals {

// One jail's unlisted hosts, as they are put to the user at a terminal. This only delays a refusal
// and grants nothing: the user answers by adding a rule, and the attempt is then judged as usual.
class Offers {
 public:
  struct Pace {
    Duration wait = 5s;        // for the user to open the prompt
    Duration deciding = 2min;  // with the prompt open
    size_t per_minute = 3;     // agents call many hosts that nobody wants
  };

  explicit Offers(Pace pace) : pace_(pace) {}

  // Until the result is destroyed, hosts are offered whenever `has_audience`.
  Cleanup show_with(std::function<bool()> has_audience, std::function<void()> changed);

  // Ends when the user has decided or the time is up. Only a host's first attempts wait.
  Task<> offer(std::string host, Cancellation& abandoned);
  // With `true` the waits go on while the user decides, and with `false` they end.
  void set_deciding(bool deciding);
  Strings waiting() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool may_offer_another();

  Pace pace_;
  std::function<bool()> has_audience_;
  std::function<void()> changed_;
  std::map<std::string, Clock::time_point> ends_;  // of each offered host's wait
  std::deque<Clock::time_point> recent_;
  Signal moved_;
};

}  // namespace paddock::approvals
