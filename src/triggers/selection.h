#pragma once

#include "base/json.h"
#include "config/trigger_config.h"

// What a webhook's settings make of one payload.

namespace paddock::triggers {

// Empty for a delivery that is to start a run.
std::string why_ignored(const config::Trigger& trigger, const std::string& event,
                        const Json& payload);

// One of the trigger's own URLs; empty if it names none.
Result<std::string> repository_for(const config::Trigger& trigger, const Json& payload);

// A name for the issue, or whatever else `sandbox_per` says, that the payload is about. It is fit
// for a sandbox, and empty if the payload does not tell.
std::string subject_of(const std::string& name, const config::Trigger& trigger,
                       const Json& payload);

}  // namespace paddock::triggers
