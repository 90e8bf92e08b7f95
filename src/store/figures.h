#pragma once

#include <map>

#include "store/charges.h"
#include "store/timeline.h"

// What the metrics and the health checks ask of the database.

namespace paddock::store {

struct Backlog {
  std::int64_t count = 0;
  std::int64_t oldest = 0;  // a time; 0 if there is none
};

struct Figures {
  EventCounts events;
  std::map<std::string, Amount> spent;        // by owner, ever
  std::map<std::string, Amount> spent_today;  // likewise
  std::int64_t calls_under_way = 0;
  std::map<std::string, Backlog> open_jobs;  // by origin
  std::map<std::string, Backlog> unshipped;  // by the sink's key in [audit]
};

// Reads only the events that are newer than `known`.
Result<Figures> read_figures(Database& database, const Strings& owners, const EventCounts& known);

// Commits a change that means nothing, and wakes nobody who follows the timelines.
Status try_a_write(Database& database);

}  // namespace paddock::store
