#pragma once

#include "base/json.h"

// Another program's TOML, as JSON and back. Comments are lost, and a date becomes a string.

namespace paddock::policy {

// No error quotes the text.
Result<Json> json_from_toml(std::string_view text);
std::string toml_from_json(const JsonObject& document);

// A file of settings. The path's ending gives the format. JSON may have comments. No error quotes
// the text.
Result<JsonObject> read_settings(const std::string& path, std::string_view text);

}  // namespace paddock::policy
