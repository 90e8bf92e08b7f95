#pragma once

#include <string>

#include "base/json.h"

namespace paddock::llmproxy {

// The words of a transcribed message as a person reads them: no escape of JSON or of a terminal
// sticks to one. Filters of them are stored, so a change here needs a migration that indexes again.
std::string search_text(const JsonArray& parts);

}  // namespace paddock::llmproxy
