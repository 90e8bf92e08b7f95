#pragma once

#include "triggers/errand.h"

namespace paddock::triggers {

// One try at sending a finished job's result to its trigger's URL.
Task<Status> post_result(const Errand& errand, const contract::TriggerResult& result);

}  // namespace paddock::triggers
