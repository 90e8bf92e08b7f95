#pragma once

#include <memory>

#include "http/message.h"

// Bedrock streams Anthropic's events in base64, each in a frame of AWS's event stream.

namespace paddock::llmproxy::bedrock {

// The frames as Anthropic's server-sent events. An exception becomes an error event. A read fails
// with Fault::Invalid where the stream is damaged, or is not of that API.
std::unique_ptr<http::Body> unframed(std::unique_ptr<http::Body> frames);

// The reverse. Paddock's own error events become exceptions, as does a damaged source.
std::unique_ptr<http::Body> framed(std::unique_ptr<http::Body> events);

}  // namespace paddock::llmproxy::bedrock
