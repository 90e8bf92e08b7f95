#pragma once

#include <deque>
#include <map>

#include "approvals/approvals.h"
#include "approvals/approved_calls.h"
#include "approvals/offers.h"
#include "policy/gate.h"
#include "sandbox/facilities.h"
#include "sandbox/sandbox.h"
#include "store/timeline.h"

namespace paddock::approvals {

// Judges one jail's tool calls, takes its questions to a person, and counts its refusals.
class Gate final : public policy::Gate, public std::enable_shared_from_this<Gate> {
 public:
  struct Tally {
    std::string why;
    std::int64_t count = 0;
  };

  // `overrun` is called when the refusals reach the profile's limit, and never after close().
  Gate(const Facilities& facilities, const Sandbox& sandbox, std::function<void()> overrun);

  std::unique_ptr<policy::Hearing> submit(policy::ToolCall call) override;
  // What is allowed during a freeze is held until the thaw.
  Task<policy::Verdict> ask(policy::Ask question, Cancellation& abandoned) override;
  Task<> offer(std::string rule, Cancellation& abandoned) override;
  void count_refusal() override;
  bool is_frozen() const override { return frozen_; }

  Offers& offers() { return offers_; }
  void set_frozen(bool frozen);
  void close();
  // For the closing summary: the refused calls, by their tool.
  const std::map<std::string, Tally>& tallies() const { return tallies_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Case;
  class Handle;

  static Task<> hear(std::shared_ptr<Gate> self, std::shared_ptr<Case> pending);
  Task<policy::Verdict> decide(Case& pending);
  Task<policy::Verdict> ask_once(Case& pending);
  std::optional<policy::Verdict> use_rates(const Case& pending);
  Task<Status> record(const Case& pending, const policy::Verdict& verdict);

  const Facilities& facilities_;
  Asker asker_;
  std::vector<policy::ToolRule> rules_;
  policy::KnownTools known_tools_;
  ApprovedCalls approved_;
  policy::Integrations methods_;  // only its globs
  policy::Oversight oversight_;
  store::Timeline timeline_;
  std::function<void()> overrun_;
  std::map<std::string, std::deque<Clock::time_point>> uses_;  // when each use stops counting
  std::deque<Clock::time_point> refusals_;
  std::map<std::string, Tally> tallies_;
  Offers offers_{Offers::Pace()};
  Signal may_go_on_;  // for what a freeze holds
  bool makes_offers_ = false;
  bool frozen_ = false;
  bool is_replay_ = false;
  bool closed_ = false;
};

}  // namespace paddock::approvals
