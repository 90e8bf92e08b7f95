#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

// OpenAI's Responses API.
const Dialect& openai_responses_dialect();

}  // namespace paddock::llmproxy
