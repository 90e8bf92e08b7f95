#pragma once

#include "store/timeline.h"

// Reading for a person who watches: the newest first, and sums over time.

namespace paddock::store {

struct EventQuery {
  std::string sandbox;
  std::int64_t after = 0;
  std::int64_t before = 0;  // 0: from the newest
  Strings kinds;            // how a kind may begin; none: any
  std::string text;         // somewhere in the kind or the payload, in any ASCII case
};

struct EventPage {
  std::vector<Event> events;  // newest first
  std::int64_t newest = 0;    // of all that the sandbox has
  std::int64_t before = 0;    // where to go on; 0 if nothing is left
};

// One call looks at a bounded number of events, so a page may be empty and still have a `before`.
Result<EventPage> browse_events(Database& database, const EventQuery& query);

// Why a sandbox's latest jail ended. Empty if none has, or if that event has lost its payload.
Result<std::string> end_reason_of(Database& database, const std::string& sandbox);

struct Spending {
  struct Step {
    std::int64_t time = 0;  // at which it begins
    std::int64_t tokens = 0;
    std::int64_t cost = 0;
  };
  std::int64_t step_ms = 0;
  std::vector<Step> steps;  // oldest first, without those in which nothing was charged
};

// A sandbox's settled charges, in at most about 120 equal steps.
Result<Spending> spending_over_time(Database& database, const std::string& sandbox);

}  // namespace paddock::store
