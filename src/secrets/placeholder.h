#pragma once

#include <string>
#include <string_view>

namespace paddock::secrets {

// What stands for a secret in a file: of its length and alphabet, and with its separators and its
// first `public_size` bytes. One that would have under 16 letters and digits gets 16. It is the
// same for the same `key` and secret, and tells nothing else of the secret without the key.
std::string placeholder_for(std::string_view key, std::string_view secret, size_t public_size);

// Every placeholder holds a mark of this size, followed by bytes that tell it from others.
inline constexpr size_t mark_size = 8;
// Where the next mark is; npos if there is none.
size_t find_mark(std::string_view text, size_t from = 0);

}  // namespace paddock::secrets
