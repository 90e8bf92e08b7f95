#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock::http {

inline bool begins_tls(std::string_view bytes) {
  return bytes.starts_with('\x16');
}

// The server name in the ClientHello that `bytes` begin with: empty if it names none, and nothing
// if the message is not complete yet.
Result<std::optional<std::string>> server_name_in_hello(std::string_view bytes);

}  // namespace paddock::http
