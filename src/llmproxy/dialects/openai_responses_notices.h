#pragma once

#include <optional>
#include <string>
#include <string_view>

// A notice is an item that the provider has never seen, in the place of one that it has paired with
// the reasoning before it. That reasoning has reached the client by then, so the two are put right
// when they come back.

namespace paddock::llmproxy {

// The id carries `text`, since a client may send back nothing else.
std::string notice_id(std::string_view call, std::string_view text);

// The request with each notice as a message without an id, and with no id that rests on the call
// that was refused. Nothing if it has no need of that.
std::optional<std::string> with_plain_notices(std::string_view body);

}  // namespace paddock::llmproxy
