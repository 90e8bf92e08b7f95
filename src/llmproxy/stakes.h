#pragma once

#include <map>
#include <string>

#include "llmproxy/budget.h"

namespace paddock::llmproxy {

// Whose caps a call is held to.
struct Terms {
  std::string sandbox;
  std::string owner;
  Caps own;
  Caps daily;
};

struct Ruling {
  Admission admission = Admission::Go;
  bool daily = false;  // whose answer it is
  std::int64_t reservation = 0;
};

// The stakes of all calls under way. The database says which those are, and has only what a crash
// would be charged. Use this on the database's thread alone, where the two cannot disagree.
class Stakes {
 public:
  // Reserves `likely` if the call may go.
  Result<Ruling> place(store::Database& database, const Terms& terms, const store::Charge& likely,
                       const store::Amount& most);
  // Makes a reservation `likely`, now that its call has `used` so much.
  Result<Ruling> raise(store::Database& database, const Terms& terms, std::int64_t reservation,
                       const store::Charge& likely, const store::Amount& used);

 private:
  struct Standings {
    Standing own;
    Standing daily;
  };

  Result<Standings> standings(store::Database& database, const Terms& terms);

  std::map<std::string, std::map<std::int64_t, Stake>> by_owner_;
};

}  // namespace paddock::llmproxy
