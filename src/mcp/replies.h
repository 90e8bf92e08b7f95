#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "http/message.h"
#include "policy/tools.h"

namespace paddock::mcp {

// The message without the tools that are always denied; nothing if it lists none of them.
// One that may list them and cannot be read becomes an error.
std::optional<std::string> without_denied_tools(std::string_view message,
                                                const std::vector<policy::ToolRule>& rules,
                                                const std::string& server);

// The first words of a reply to a call, for the timeline.
std::string gist_of(std::string_view message);

// Sees each message of a reply before the client does.
class ReplyReader {
 public:
  virtual ~ReplyReader() = default;
  // Returns what is to be sent instead, if anything.
  virtual Task<std::optional<std::string>> on_message(std::string_view message) = 0;
  // The HTTP+SSE transport has named the address for its client's messages.
  virtual void on_endpoint(const std::string& address) = 0;
};

// Passes the reply's messages by the reader, whether it is JSON or a stream of events. What is
// larger than max_message goes on unread.
void read_reply(http::Response& response, std::shared_ptr<ReplyReader> reader);

}  // namespace paddock::mcp
