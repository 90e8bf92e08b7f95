#pragma once

#include "config/trigger_config.h"
#include "sandbox/facilities.h"
#include "store/jobs.h"

namespace paddock::triggers {

// One try at sending a finished job's result to its trigger's URL.
Task<Status> post_result(const Facilities& facilities, const config::Trigger& trigger,
                         const store::Job& job);

}  // namespace paddock::triggers
