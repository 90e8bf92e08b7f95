#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

// The Anthropic Messages API.
const Dialect& anthropic_dialect();

}  // namespace paddock::llmproxy
