#pragma once

#include "api/call.h"

// A paused sandbox is frozen if it keeps its memory, and else stopped. It has no deadline.

namespace paddock::e2b {

// The lifetime of a sandbox whose caller names none.
inline constexpr std::int64_t usual_timeout_seconds = 300;

Result<std::int64_t> lifetime_ms_of(std::int64_t timeout_seconds);

// One that a service has stopped as idle is not, since any request wakes it.
bool is_paused(const Record& record);

Task<Status> pause(api::Call& call, supervisor::EntryPtr entry, bool keeps_memory);
// Makes it run for at least that long from now.
Task<Status> keep_running(api::Call& call, supervisor::EntryPtr entry, std::int64_t lifetime_ms,
                          bool keeps_memory);
// Before a request to the inside of the call's sandbox. One that is paused counts as gone, unless
// it was made to resume on demand.
Task<Status> make_ready(api::Call& call);

}  // namespace paddock::e2b
