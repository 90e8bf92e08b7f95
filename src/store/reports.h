#pragma once

#include <string>
#include <vector>

#include "store/database.h"
#include "store/unpriced.h"
#include "store/usage.h"

// Sums over turns and charges, for people.

namespace paddock::store {

struct Thread {
  std::int64_t number = 0;
  std::string kind;  // main, subagent or side
  std::string agent;
  std::string conversation;
  std::string model;  // of its first turn
  std::int64_t first_turn = 0;
  std::int64_t last_turn = 0;
  std::int64_t turns = 0;
  std::int64_t tokens = 0;
  std::int64_t cost = 0;
  Unpriced unpriced;
};

Result<std::vector<Thread>> list_threads(Database& database, const std::string& sandbox);

struct UsageQuery {
  std::string owner;
  std::string sandbox;  // a name or an id, also a removed sandbox's id; empty for all
  std::string by;       // day, model, sandbox, caller, profile, trigger or requester
  std::int64_t since = 0;
  bool of_all = false;  // other owners too
};

struct UsageRow {
  std::string key;   // the UTC date, the sandbox's id, or a name; empty for charges without one
  std::string name;  // of that sandbox, unless it has been removed; another's is OWNER/NAME
  std::int64_t turns = 0;
  Usage usage;
  std::int64_t cost = 0;
  bool priced = true;  // every charge was
  bool estimated = false;
  Unpriced unpriced;
};

// Days in their order; otherwise the dearest first. Calls under way are left out.
Result<std::vector<UsageRow>> sum_usage(Database& database, const UsageQuery& query);

}  // namespace paddock::store
