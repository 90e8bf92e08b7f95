#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "policy/known_tools.h"
#include "policy/script_calls.h"
#include "policy/tools.h"

namespace paddock::policy {

// One thing that a call does.
struct Deed {
  std::string kind;  // empty if it is of none
  Json subject;      // its command, path or URL; null if that cannot be told
};

// One tool that a call uses: its own, or one that it calls in turn.
struct ToolUse {
  ScriptCall call;
  std::vector<Deed> deeds;  // at least one
};

// At least one. What is known of agents' tools says nothing of a server's that have the same name.
std::vector<ToolUse> uses_of(const ToolCall& call, const KnownTools& known);

}  // namespace paddock::policy
