#pragma once

#include "base/json.h"
#include "http/message.h"

// Replies as server-sent events.

namespace paddock::api {

inline constexpr std::string_view keep_alive_comment = ": still here\n\n";

bool wants_event_stream(const http::Request& request);
http::Response event_stream_response(std::unique_ptr<http::Body> events);

// A command's frames, each as one event.
std::unique_ptr<http::Body> frames_as_events(std::unique_ptr<http::Body> frames);

}  // namespace paddock::api
