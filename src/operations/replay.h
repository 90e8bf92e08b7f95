#pragma once

#include "contract/messages/copies.h"
#include "supervisor/factory.h"

namespace paddock::operations {

// Makes the sandbox that repeats the source's run of that number, from 1, once it is started.
Task<Result<store::SandboxRecord>> create_replay(const Facilities& facilities,
                                                 supervisor::Factory& factory,
                                                 store::SandboxRecord source, std::string name,
                                                 std::int64_t run);

// How far a replay has followed its recording, as the control API shows it.
Task<Result<contract::ReplayReport>> report_replay(const Facilities& facilities,
                                                   store::SandboxRecord record);

}  // namespace paddock::operations
