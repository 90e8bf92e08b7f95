#include "http/signatures.h"

#include <algorithm>

#include "base/crypto.h"

namespace paddock::http {
namespace {

constexpr std::int64_t tolerance = 300;

// How long it takes tells nothing of how much was right.
bool is_same(std::string_view given, std::string_view right) {
  return sha256({given}) == sha256({right});
}

bool is_recent(const std::string& time, std::int64_t now) {
  const auto seconds = parse_number(time);
  return seconds && *seconds >= now - tolerance && *seconds <= now + tolerance;
}

std::string standard_signature(const Headers& headers, const Secret& key, std::string_view body) {
  const std::string text =
      fmt::format("{}.{}.{}", headers.get("webhook-id"), headers.get("webhook-timestamp"), body);
  return "v1," + base64_encode(hmac_sha256(key.reveal(), text));
}

}  // namespace

Result<Secret> webhook_key(std::string_view text) {
  if (!text.starts_with("whsec_")) return Secret(text);
  if (const auto decoded = base64_decode(text.substr(6)); decoded && !decoded->empty())
    return Secret(*decoded);
  return fail("it has no base64 after whsec_");
}

void sign_webhook(Headers& headers, const Secret& key, const std::string& id, std::int64_t now,
                  std::string_view body) {
  headers.add("webhook-id", id);
  headers.add("webhook-timestamp", std::to_string(now));
  if (!key.empty()) headers.add("webhook-signature", standard_signature(headers, key, body));
}

bool has_standard_signature(const Headers& headers, const Secret& key, std::int64_t now,
                            std::string_view body) {
  if (key.empty() || headers.get("webhook-id").empty() ||
      !is_recent(headers.get("webhook-timestamp"), now))
    return false;
  const std::string right = standard_signature(headers, key, body);
  return std::ranges::any_of(split(headers.get("webhook-signature"), " "),
                             [&](const std::string& one) { return is_same(one, right); });
}

bool has_slack_signature(const Headers& headers, const Secret& key, std::int64_t now,
                         std::string_view body) {
  const std::string time = headers.get("x-slack-request-timestamp");
  return !key.empty() && is_recent(time, now) &&
         is_same(headers.get("x-slack-signature"),
                 "v0=" + hex(hmac_sha256(key.reveal(), fmt::format("v0:{}:{}", time, body))));
}

bool is_hmac_of(std::string_view given, const Secret& key, std::string_view body) {
  if (key.empty()) return false;
  if (given.starts_with("sha256=")) given.remove_prefix(7);
  const std::string right = hmac_sha256(key.reveal(), body);
  return is_same(lower(given), hex(right)) || is_same(given, base64_encode(right));
}

}  // namespace paddock::http
