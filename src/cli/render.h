#pragma once

#include <string>

#include "base/json.h"

// The control API's objects as text for a terminal. Whatever an agent wrote is escaped.

namespace paddock::cli {

std::string render_sandboxes(const JsonArray& sandboxes);
std::string render_event(const Json& event);
// Unless `full`, long parts other than the model's own words are shortened.
std::string render_turn(const Json& turn, bool full);

// One line of valid UTF-8 JSON that is also safe to show.
std::string render_json(const Json& value);

}  // namespace paddock::cli
