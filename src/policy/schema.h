#pragma once

#include "base/json.h"

// The part of JSON Schema that describes arguments. The validators
// that Debian packages match patterns with std::regex, which a long string can crash.

namespace paddock::policy {

// The error names the place, starting from `name`.
Status check_against(const Json& schema, const Json& value, const std::string& name);
// Whether all that it says can be checked.
Status check_schema(const Json& schema);

// The TypeScript type of what it takes.
std::string typescript_type(const Json& schema);

}  // namespace paddock::policy
