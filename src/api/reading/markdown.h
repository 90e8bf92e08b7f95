#pragma once

#include <optional>

#include "base/json.h"

namespace paddock::api {

// As ReadablePart's `markdown`. Nothing if the text has too many elements to draw, or nests them
// too deeply. HTML in it stays text.
std::optional<JsonArray> structure_of(std::string_view markdown);

}  // namespace paddock::api
