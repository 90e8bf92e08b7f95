#pragma once

#include "contract/events/kinds.h"

// The events of tool calls and MCP servers.

namespace paddock::events {

struct ToolCall {
  std::string tool;
  std::string source;
  std::string server;
  std::optional<std::string> call;
  std::optional<std::int64_t> turn;
  std::optional<std::string> arguments;
  std::string arguments_sha256;
  std::string rule;
  std::string approval;
  std::string reason;
  std::string why;
  std::optional<bool> repeat;  // of an approved call, with the answers that its server asked for

  Fields fields() {
    return {FIELD(tool),
            FIELD(source),
            FIELD(server).omissible(),
            FIELD(call).omissible(),
            FIELD(turn).omissible(),
            FIELD(arguments).omissible(),
            FIELD(arguments_sha256).omissible(),
            FIELD(rule).omissible(),
            FIELD(approval).omissible(),
            FIELD(reason).omissible(),
            FIELD(why).omissible(),
            FIELD(repeat).omissible()};
  }
};
inline constexpr Kind<ToolCall> tool_call{"tool.call"};
inline constexpr Kind<ToolCall> tool_refused{"tool.refused"};

struct ToolResult {
  std::string call;
  std::string tool;
  std::string server;
  std::int64_t bytes = 0;
  std::string text;
  std::optional<std::int64_t> turn;

  Fields fields() {
    return {FIELD(call), FIELD(tool).omissible(), FIELD(server).omissible(), FIELD(bytes),
            FIELD(text), FIELD(turn).omissible()};
  }
};
inline constexpr Kind<ToolResult> tool_result{"tool.result"};

struct McpStarted {
  std::string server;
  std::string sandbox;

  Fields fields() { return {FIELD(server), FIELD(sandbox)}; }
};
inline constexpr Kind<McpStarted> mcp_started{"mcp.started"};

struct McpFailed {
  std::string server;
  std::string why;

  Fields fields() { return {FIELD(server), FIELD(why)}; }
};
inline constexpr Kind<McpFailed> mcp_failed{"mcp.failed"};
inline constexpr Kind<McpFailed> mcp_refused{"mcp.refused"};

}  // namespace paddock::events
