#pragma once

#include "supervisor/registry.h"
#include "supervisor/services.h"

// Changes to what a sandbox may do, after it was created. They count at once in a running jail.

namespace paddock::supervisor {

// Adds allow rules. Returns notices.
Task<Result<Strings>> allow(const Services& services, EntryPtr entry, Strings rules);
Task<Status> publish(const Services& services, EntryPtr entry, std::string port);

// `caps` has keys of a profile's [llm] table.
Task<Result<policy::Llm>> set_budget(const Services& services, EntryPtr entry, JsonObject caps);
Result<policy::Llm> budget_of(const Entry& entry);
// After a reload: running jails get the budgets of their granted profiles.
void refresh_budgets(const Services& services, const Registry& registry);

}  // namespace paddock::supervisor
