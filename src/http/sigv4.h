#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/secret.h"
#include "http/message.h"

// AWS Signature Version 4. Nothing here reads a clock or a body.

namespace paddock::http {

struct AwsKeys {
  std::string id;
  Secret secret;
  Secret session_token;  // empty unless the keys are temporary
};

inline constexpr std::string_view sigv4_algorithm = "AWS4-HMAC-SHA256";
inline constexpr std::string_view unsigned_payload = "UNSIGNED-PAYLOAD";

// What a signature covers beside the request's method and target.
struct Signing {
  std::string region;
  std::string service;
  std::int64_t time_ms = 0;
  Headers headers;           // as the server will see them, Host included
  std::string payload_hash;  // SHA-256 in hex, or a word such as `unsigned_payload`
};

// The last step, with the two before it, which a server quotes when it disagrees.
struct Signature {
  std::string canonical_request;
  std::string string_to_sign;
  std::string value;
};

// S3 signs a path as it stands, since "a//b" and "a/../b" are names of objects. The other
// services resolve dots and slashes, and escape the path a second time.
enum class PathForm : std::uint8_t { Literal, Normalized };
PathForm path_form_of(std::string_view service);

// Sets X-Amz-Date, X-Amz-Security-Token and Authorization, in place of any that were there.
Signature sign_in_headers(Request& request, const AwsKeys& keys, Signing signing, PathForm form);

// Presigns: puts the X-Amz-* fields at the end of the query, in place of any that were there.
Signature sign_in_query(Request& request, const AwsKeys& keys, const Signing& signing,
                        PathForm form, Duration lifetime);

// Reads a time such as "20150830T123600Z".
std::optional<std::int64_t> parse_amz_date(const std::string& text);

}  // namespace paddock::http
