#pragma once

#include "base/json.h"
#include "http/message.h"

// What Paddock's own MCP servers share. They speak Streamable HTTP, in the revisions that begin
// with `initialize` and in those in which each request names its revision.

namespace paddock::mcp {

inline constexpr int invalid_params = -32602;

// A client's request, or with a null id its notification.
struct Rpc {
  Json id;
  std::string method;
  Json params;

  // Returns the refusal of a message that is not sound.
  std::optional<http::Response> read(const http::Headers& headers, std::string_view text);
  const Json& meta(std::string_view key) const { return member(member(params, "_meta"), key); }
  bool is_stateless() const;

  Json reply(JsonObject result) const;
  http::Response refuse(int status, int code, std::string_view why, const Json& data = {}) const;
  // For any method but those of tools.
  http::Response answer_the_rest(const std::string& instructions) const;
};

}  // namespace paddock::mcp
