#pragma once

#include "base/async.h"
#include "store/history.h"
#include "store/store.h"

namespace paddock::llmproxy {

// The start of what a person typed in these messages, without what the agent put around it. Empty
// if there is nothing.
std::string prompt_in(std::string_view dialect, const Strings& messages);

using Prompts = std::map<std::int64_t, std::string>;  // by the first turn that each led to

// Where the agent has called tools, a prompt that led to no call and that nothing followed is left
// out, since agents make such requests of their own, as for a title.
Task<Result<Prompts>> list_prompts(store::Store& store, Workers& workers, std::string sandbox);

}  // namespace paddock::llmproxy
