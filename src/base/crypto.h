#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace paddock {

// The 32 bytes of SHA-256 over the parts, one after another.
std::string sha256(std::initializer_list<std::string_view> parts);

// Only for the names that git gives its objects.
std::string sha1(std::initializer_list<std::string_view> parts);

std::string hmac_sha256(std::string_view key, std::string_view message);

// AES-256-GCM under a key of 32 bytes. Opening fails for another key, and for changed bytes.
std::string seal(std::string_view key, std::string_view plain);
std::optional<std::string> unseal(std::string_view key, std::string_view sealed);

std::string random_bytes(size_t count);
std::string hex(std::string_view bytes);
std::string base64_encode(std::string_view bytes);
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace paddock
