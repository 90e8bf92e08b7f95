#pragma once

#include "contract/messages/spending.h"
#include "sandbox/facilities.h"
#include "supervisor/registry.h"

// Changes to what a sandbox may do, after it was created. They count at once in a running jail.

namespace paddock::operations {

// Adds allow rules. Returns notices.
Task<Result<Strings>> allow(const Facilities& facilities, supervisor::EntryPtr entry,
                            Strings rules);
Task<Status> publish(const Facilities& facilities, supervisor::EntryPtr entry, std::string port);

// `caps` has keys of a profile's [llm] table.
Task<Result<policy::Llm>> set_budget(const Facilities& facilities, supervisor::EntryPtr entry,
                                     contract::Caps caps);
Result<policy::Llm> budget_of(const supervisor::Entry& entry);
// After a reload: running jails get the budgets of their granted profiles.
void refresh_budgets(const Facilities& facilities, const supervisor::Registry& registry);

}  // namespace paddock::operations
