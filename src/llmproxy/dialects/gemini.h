#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

// Google's Gemini API.
const Dialect& gemini_dialect();

}  // namespace paddock::llmproxy
