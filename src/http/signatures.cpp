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

constexpr std::string_view key_prefix = "whsec_";

// One for each reading of the key.
Strings standard_signatures(const Headers& headers, const Secret& key, std::string_view body) {
  const std::string text =
      fmt::format("{}.{}.{}", headers.get("webhook-id"), headers.get("webhook-timestamp"), body);
  const bool has_prefix = key.reveal().starts_with(key_prefix);
  Strings signatures;
  const auto add = [&](std::string_view bytes) {
    if (!bytes.empty()) signatures.push_back("v1," + base64_encode(hmac_sha256(bytes, text)));
  };
  if (!has_prefix) add(key.reveal());
  add(base64_decode(key.reveal().substr(has_prefix ? key_prefix.size() : 0)).value_or(""));
  return signatures;
}

}  // namespace

Result<Secret> webhook_key(std::string_view text) {
  if (text.starts_with(key_prefix) &&
      base64_decode(text.substr(key_prefix.size())).value_or("").empty())
    return fail("it has no base64 after whsec_");
  return Secret(text);
}

void sign_webhook(Headers& headers, const Secret& key, const std::string& id, std::int64_t now,
                  std::string_view body) {
  headers.add("webhook-id", id);
  headers.add("webhook-timestamp", std::to_string(now));
  if (!key.empty())
    headers.add("webhook-signature", join(standard_signatures(headers, key, body), " "));
}

bool has_standard_signature(const Headers& headers, const Secret& key, std::int64_t now,
                            std::string_view body) {
  if (headers.get("webhook-id").empty() || !is_recent(headers.get("webhook-timestamp"), now))
    return false;
  const Strings given = split(headers.get("webhook-signature"), " ");
  const Strings right = standard_signatures(headers, key, body);
  return std::ranges::find_first_of(given, right, is_same) != given.end();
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
