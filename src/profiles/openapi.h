#pragma once

#include "base/json.h"

namespace paddock::profiles {

inline constexpr size_t max_openapi_bytes = 16 << 20;
inline constexpr size_t max_imported_methods = 500;

// The profile's text that declares an OpenAPI 3 document's operations as the methods of a service.
// `url` may be empty, for the document's own; `wanted` are globs of names, or none for all.
Result<std::string> import_openapi(const Json& document, const std::string& service,
                                   std::string url, const Strings& wanted);

}  // namespace paddock::profiles
