#pragma once

#include "base/secret.h"
#include "http/message.h"

// Signatures on webhooks. Times are in seconds since 1970, and one that is signed may be off by
// five minutes.

namespace paddock::http {

// Checks a secret of Standard Webhooks. After "whsec_" it is base64. Without that its libraries
// take it for base64 too unless told otherwise, so there both readings count.
Result<Secret> webhook_key(std::string_view text);
// Adds the three headers of Standard Webhooks; with an empty key, no signature.
void sign_webhook(Headers& headers, const Secret& key, const std::string& id, std::int64_t now,
                  std::string_view body);

bool has_standard_signature(const Headers& headers, const Secret& key, std::int64_t now,
                            std::string_view body);
bool has_slack_signature(const Headers& headers, const Secret& key, std::int64_t now,
                         std::string_view body);
// HMAC-SHA256 of the body in hex or base64, with or without "sha256=" before it.
bool is_hmac_of(std::string_view given, const Secret& key, std::string_view body);

}  // namespace paddock::http
