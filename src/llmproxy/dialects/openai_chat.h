#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

// OpenAI's Chat Completions API, and the servers that imitate it.
const Dialect& openai_chat_dialect();

}  // namespace paddock::llmproxy
