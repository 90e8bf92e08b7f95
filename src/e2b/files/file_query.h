#pragma once

#include "base/result.h"
#include "base/text.h"

namespace paddock::e2b {

// The query of a request to /files.
struct FileQuery {
  std::string path;
  std::string username;
  std::string signature;
  std::string expiration;  // in seconds since 1970, as it was signed; empty: never

  // Refuses a parameter that is unknown or given twice.
  static Result<FileQuery> of(std::string_view target);

  // `operation` is "read" or "write".
  std::string signature_by(std::string_view token, std::string_view operation) const;
  bool has_expired(std::int64_t now_ms) const;
};

// From the root. A relative path, and "~", start at /home/user.
std::string path_from_home(std::string_view path);

}  // namespace paddock::e2b
