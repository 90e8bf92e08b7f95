#pragma once

#include "http/message.h"

namespace paddock::e2b {

// For a request that no route takes: the feature that it belongs to, and what to do instead.
Error refusal_of(const http::Request& request);

}  // namespace paddock::e2b
