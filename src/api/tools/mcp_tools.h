#pragma once

#include "api/call.h"
#include "api/tools/jail_files.h"

// The tools that the MCP server offers inside a sandbox.

namespace paddock::api {

struct McpTool {
  std::string_view name;
  std::string_view definition;  // as in tools/list, without the name
  // `arguments` have passed check_arguments(). Returns a result of tools/call.
  Task<Result<JsonObject>> (*run)(const JailFiles& files, const Json& arguments);
  bool needs_display = false;

  bool is_offered(const policy::Profile& profile) const {
    return !needs_display || profile.generation.has_text_for("/run/paddock/bin/paddock-display");
  }
  JsonObject describe() const;
  Status check_arguments(const Json& arguments) const;
};

// In display_tools.cpp.
std::vector<McpTool> display_tools();
const std::vector<McpTool>& mcp_tools();

JsonObject text_result(std::string_view text, bool is_error);

}  // namespace paddock::api
