#pragma once

#include "api/call.h"

// Creating and removing a sandbox for a caller that has the scope `run`, whichever protocol it
// speaks. Each checks what more it needs.

namespace paddock::api {

// If it is to be started and cannot be, nothing is left of it.
Reply<supervisor::EntryPtr> create_for_caller(Call& call, contract::Creation request,
                                              store::E2bTerms e2b = {});
Task<Status> remove_for_caller(Call& call, supervisor::EntryPtr entry, bool force);
// Without a lifetime, it has no deadline.
Task<Status> move_deadline(Call& call, supervisor::EntryPtr entry, store::MaybeNumber lifetime_ms);

}  // namespace paddock::api
