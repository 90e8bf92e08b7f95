#pragma once

#include "supervisor/factory.h"

namespace paddock::supervisor {

// Makes the sandbox that repeats the source's run of that number, from 1, once it is started.
Task<Result<store::SandboxRecord>> create_replay(const Services& services, Factory& factory,
                                                 store::SandboxRecord source, std::string name,
                                                 std::int64_t run);

// How far a replay has followed its recording, as the control API shows it.
Task<Result<JsonObject>> report_replay(const Services& services, store::SandboxRecord record);

}  // namespace paddock::supervisor
