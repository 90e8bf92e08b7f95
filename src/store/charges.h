#pragma once

#include <string>
#include <vector>

#include "store/database.h"
#include "store/unpriced.h"
#include "store/usage.h"

// What model calls have cost. A charge is reserved before its call is sent and settled after it,
// and outlives its sandbox.

namespace paddock::store {

struct Amount {
  std::int64_t turns = 0;
  std::int64_t tokens = 0;
  std::int64_t cost = 0;
};

struct Charge {
  // "turn"; "call", which is no turn; "abandoned", which got no whole reply; "crash".
  std::string kind;
  std::string model;
  Usage usage;
  std::int64_t cost = 0;
  bool counts_as_turn = true;
  bool priced = true;      // the cost is no guess
  bool estimated = false;  // the provider did not report all of it

  Amount amount() const { return {counts_as_turn ? 1 : 0, usage.tokens(), cost}; }
};

struct Account {
  Amount spent;
  std::vector<std::int64_t> reservations;  // of the calls under way
};

// UTC days since the epoch.
std::int64_t day_of(std::int64_t time);

Result<Account> sandbox_account(Database& database, const std::string& owner,
                                const std::string& sandbox);
Result<Account> daily_account(Database& database, const std::string& owner, std::int64_t day);

Result<std::int64_t> reserve_charge(Database& database, const std::string& sandbox,
                                    const std::string& owner, const Charge& most);
Status grow_reservation(Database& database, std::int64_t id, const Charge& likely);
// These two work within the caller's transaction.
Status settle_charge(Database& database, std::int64_t id, const Charge& charge, MaybeNumber turn);
Status release_charge(Database& database, std::int64_t id);

// So do the next two. This settles the reservations that an earlier daemon left, at their full
// size.
Status charge_crashed_calls(Database& database);

// Prices the turns of a database from before there were charges. `price` sets cost and priced.
Status price_old_charges(Database& database, const std::function<void(Charge&)>& price);

// What a sandbox has been charged since `time`.
struct Bill {
  std::int64_t turns = 0;  // stored ones
  std::int64_t cost = 0;
  Unpriced unpriced;
};
Result<Bill> bill_since(Database& database, const std::string& sandbox, std::int64_t time);

}  // namespace paddock::store
