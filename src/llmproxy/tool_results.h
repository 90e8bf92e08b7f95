#pragma once

#include "contract/events/tools.h"
#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

// The payloads of `tool.result` for the results that follow the model's last message, among the
// last `fresh` messages of a request.
std::vector<events::ToolResult> tool_results(const Dialect& dialect,
                                             const std::vector<std::string_view>& messages,
                                             size_t fresh);

}  // namespace paddock::llmproxy
