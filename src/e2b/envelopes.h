#pragma once

#include "base/json.h"

// The framing of a Connect stream: a byte of flags, a big-endian 32-bit length, and a message.

namespace paddock::e2b {

inline constexpr std::string_view stream_content_type = "application/connect+json";

std::string envelope(const Json& message);
// `end` is empty, or has an "error".
std::string last_envelope(const Json& end);
// The message of a request's body, which must be one envelope and no more.
Result<Json> open_only_envelope(std::string body);

}  // namespace paddock::e2b
