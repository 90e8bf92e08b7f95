#pragma once

#include "contract/events/tools.h"
#include "policy/known_tools.h"

namespace paddock::triggers {

// What a call on the timeline does, as one line for people: "Reading src/main.ts".
std::string words_for(const events::ToolCall& call, const policy::KnownTools& known);

}  // namespace paddock::triggers
