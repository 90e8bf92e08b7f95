#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "egress/placeholders.h"
#include "policy/credential.h"

// The places where a key stands within other text: a URL's path, and a WebSocket message.

namespace paddock::egress {

struct PathPlace {
  size_t at = 0;
  size_t size = 0;
};

// Where the path holds the placeholder of a credential with `in_path`. A glob of its `paths` whose
// first wildcard is a single `*` marks that place; under any other, it is the first occurrence.
std::optional<PathPlace> place_in_path(std::string_view path, const policy::Credential& rules,
                                       const Placeholders& placeholders);

// Whether the path may have such a marked place, so that whatever stands there is a key.
bool has_marked_place(std::string_view path, const policy::Credential& rules);

// The secret with only those bytes escaped that a path cannot hold. Servers compare ':' and '/'
// as they are.
std::string spelled_for_path(std::string_view secret);

// The message with the secret for each placeholder, escaped if the message is JSON.
Result<std::string> message_with_secret(std::string message, const Placeholders& placeholders,
                                        std::string_view secret);

}  // namespace paddock::egress
