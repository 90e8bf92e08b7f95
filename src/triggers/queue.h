#pragma once

#include "triggers/errand.h"

// The jobs of webhooks and schedules, from outside a run.

namespace paddock::triggers {

// Nothing for a repeat, which is known by its `identity`.
Task<Result<store::MaybeNumber>> enqueue(const Facilities& facilities, std::string trigger,
                                         std::string identity, Order order);

// Queues a failed run's order anew.
Task<Result<contract::TriggerRun>> retry_run(const Facilities& facilities, std::int64_t id);

Task<Result<contract::TriggerRuns>> list_runs(const Facilities& facilities,
                                              contract::TriggerRunsQuery query);

}  // namespace paddock::triggers
