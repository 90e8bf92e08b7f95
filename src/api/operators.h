#pragma once

#include "api/call.h"

// How far a service's operator reaches into what other callers have.

namespace paddock::api {

struct OwnedName {
  std::string owner;
  std::string name;  // or an id; it may be empty
};

// In a service, takes CALLER/NAME apart, and refuses that form to all but an operator.
Result<OwnedName> owned_name(const Call& call, const std::string& typed);
// The name that a token's `sandboxes` are matched against: another's is CALLER/NAME.
std::string name_seen_by(const Call& call, const std::string& owner, const std::string& name);
// The caller, and after it, for an operator who wants `all`, every other that has had a sandbox.
Task<Result<Strings>> owners_in_view(const Call& call, bool all);

// Before a route that names a sandbox. If that is another's, and the route is for operators, this
// records the call and sets `call.overseen`.
Task<Status> admit_operator(Call& call, const contract::Operation& operation);
// Puts an operator's call on the timeline of another's sandbox, and in the daemon's log.
Task<> record_operator(Call& call, Record record, const contract::Operation& operation);

}  // namespace paddock::api
