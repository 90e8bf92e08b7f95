#pragma once

#include "base/json.h"
#include "http/message.h"

// E2B's SDKs choose an exception by a status or a Connect code, which come from an error's kind.
// Its errno adds two: EEXIST is "already_exists", and ENOSPC or EDQUOT is 507.

namespace paddock::e2b {

// 401: the key or token is missing or wrong.
Error unauthenticated(std::string message);
// 502, which tells an SDK that the sandbox does not run.
Error gone(std::string message);
// 501, for something that E2B offers. `instead` says what to do, and may be empty.
Error unsupported(std::string_view what, std::string_view instead = "");

// How a request wants to be told of a failure.
enum class Shape : std::uint8_t { Rest, Unary, Stream };
Shape shape_of(const http::Request& request);

http::Response error_response(const Error& error, Shape shape);
// Connect's {"code", "message"}.
JsonObject connect_error(const Error& error);

}  // namespace paddock::e2b
