#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "contract/events/network.h"
#include "egress/rate_meter.h"
#include "http/message.h"
#include "http/resolver.h"
#include "policy/decision.h"
#include "policy/gate.h"
#include "store/timeline.h"

namespace paddock::egress {

struct Refusal {
  int status = 403;
  std::string reason;                  // a stable word for programs, such as "unlisted"
  std::string why;                     // a sentence for people
  std::string rule;                    // the deciding rule, if one matched
  std::string fix;                     // what would allow it, if anything
  std::chrono::seconds retry_after{};  // zero: waiting will not help

  static Refusal of(policy::Grounds grounds, int status = 403);
};

// What was attempted. The query is never kept: it may hold a token.
struct Attempt {
  policy::Endpoint endpoint;
  std::string method;  // empty for a connection whose requests are not seen
  std::string path;

  static Attempt of(const http::Request& request);
  std::string text() const;
  events::Target target() const;
};

// What the closing summary says about one endpoint's refusals.
struct Tally {
  std::string why;
  std::string fix;
  std::int64_t count = 0;
};

// Applies one sandbox's profile, and puts each decision on its timeline.
class Judge {
 public:
  using Verdict = std::variant<std::vector<Address>, Refusal>;

  // The profile may be replaced whenever a task is suspended. Without a name, the sandbox is one
  // whose user cannot add rules.
  Judge(std::string sandbox_name, const policy::Profile& profile, store::Timeline& timeline,
        http::Resolver& resolver, policy::Gate& gate)
      : name_(std::move(sandbox_name)),
        profile_(profile),
        timeline_(timeline),
        resolver_(resolver),
        gate_(gate) {}

  const policy::Profile& profile() const { return profile_; }
  // In a replay: a later stage answers for the models' hosts, so they are not looked up.
  void stand_in_for_models() { stands_in_ = true; }
  bool is_frozen() const { return gate_.is_frozen(); }
  const std::map<std::string, Tally>& tallies() const { return tallies_; }

  // For before a decision: if only a rule for its host is missing, the user may add one meanwhile.
  Task<> offer(policy::Endpoint endpoint, Cancellation& abandoned);

  // Follows a decision through, and is the one door for whatever a jail sends out. If the decision
  // allows, this asks a person where it must, resolves the name, checks the addresses and records
  // the attempt, and returns the addresses that may be dialled. A name that is not allowed is never
  // looked up. A refusal is returned unrecorded, for refuse(). `held` is the request, where it may
  // be asked about. `charged` gets what the attempt has used of its rate limits.
  Task<Verdict> admit(Attempt attempt, policy::Decision decision, Cancellation& abandoned,
                      const policy::Ask* held = nullptr, RateMeter::Charge* charged = nullptr);
  // Takes the charge back if the reply is a later stage's refusal.
  void settle(const RateMeter::Charge& charge, const http::Response& response);

  // Records the refusal, and returns the reply that explains it.
  Task<http::Response> refuse(Attempt attempt, Refusal refusal);

  // Records `details`, with the attempt as their target.
  template <std::derived_from<events::Target> Payload>
  Task<Status> record(events::Kind<Payload> kind, const Attempt& attempt, Payload details) {
    static_cast<events::Target&>(details) = attempt.target();
    return timeline_.record(kind(details));
  }

 private:
  Refusal explain(const policy::Decision& decision) const;
  Task<policy::Verdict> consult(const Attempt& attempt, const std::string& rule,
                                const policy::Ask* held, Cancellation& abandoned);
  Verdict screen(const http::Resolution& resolved, const policy::Decision& decision) const;

  std::string name_;
  const policy::Profile& profile_;
  store::Timeline& timeline_;
  http::Resolver& resolver_;
  policy::Gate& gate_;
  std::map<std::string, Tally> tallies_;
  RateMeter meter_;
  bool stands_in_ = false;
};

Refusal unreachable(const Error& error);
Refusal unrecorded(const Error& error);
Refusal frozen();

}  // namespace paddock::egress
