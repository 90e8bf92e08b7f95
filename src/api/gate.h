#pragma once

#include "api/call.h"

// The tool gate, for whatever a token does inside a sandbox. A caller who is known by a uid is the
// sandbox's owner at work, and is not judged.

namespace paddock::api {

// Whether the caller's deeds are judged at all.
inline bool is_gated(const Call& call) {
  return !call.identity.digest.empty();
}

// A sandbox without a jail gets its next one under the profile as it is granted now.
Result<Sandbox> as_it_would_start(const Call& call, const supervisor::Entry& entry);

// Judges a deed as a call of that tool of the MCP server, and waits for an approval if a rule asks
// for one. A refusal is Fault::Denied. The sandbox need not be running.
Task<Status> pass_gate(const Call& call, supervisor::EntryPtr entry, std::string tool,
                       JsonObject arguments);

}  // namespace paddock::api
