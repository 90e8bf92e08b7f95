#pragma once

#include <functional>
#include <memory>

#include "http/message.h"

namespace paddock::http {

// Given the pieces of one message after another, returns what is to be sent in their place.
using MessageFilter = std::function<std::string(std::string_view piece, bool last)>;

// A server's WebSocket frames with each message passed through a filter: `data` for text and binary
// ones, and `control` for the others, which may come between their fragments. A frame that is
// masked, compressed or unknown is an error.
std::unique_ptr<Body> filter_messages(std::unique_ptr<Body> frames, MessageFilter data,
                                      MessageFilter control);

}  // namespace paddock::http
