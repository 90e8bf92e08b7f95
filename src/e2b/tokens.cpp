#include "e2b/tokens.h"

#include <openssl/crypto.h>

#include "base/crypto.h"
#include "e2b/errors.h"

namespace paddock::e2b {

std::string token_for(const Record& sandbox, const api::Identity& key, TokenKind kind) {
  const auto derive = [&](std::string_view purpose) {
    return hex(
        hmac_sha256(sandbox.seed, fmt::format("e2b {} {} {}", purpose, sandbox.id, key.digest)));
  };
  // A label has at most 63 characters.
  if (kind == TokenKind::Host) return derive("host").substr(0, 32);
  return derive(kind == TokenKind::Access ? "access" : "traffic");
}

std::vector<api::Identity> keys_reaching(const Record& sandbox,
                                         const config::DaemonConfig& config) {
  std::vector<api::Identity> keys = api::token_holders(config);
  std::erase_if(keys, [&](const api::Identity& key) {
    return key.owner != sandbox.owner || !key.may_touch(sandbox.name);
  });
  return keys;
}

bool is_same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

Result<Pass> pass_by_key(const config::DaemonConfig& config, const http::Request& request) {
  const std::string key = request.headers.get("x-api-key");
  if (key.empty()) return unauthenticated("send one of the daemon's [tokens], as X-API-Key");
  auto identity = api::identify_token(hex(sha256({key})), config);
  if (!identity) return unauthenticated(identity.error().message);
  return Pass{std::move(*identity)};
}

Task<Result<Pass>> pass_by_token(api::Backend& backend, std::string sandbox, std::string token,
                                 TokenKind kind) {
  const auto entry = co_await backend.lifecycle.registry.load(sandbox);
  if (!entry && entry.error().kind != Fault::NotFound) co_return entry.error();
  if (!entry || (*entry)->state() == supervisor::State::Removed)
    co_return gone("the sandbox was not found");
  const Record& record = (*entry)->record();
  for (api::Identity& key : keys_reaching(record, backend.facilities.config)) {
    if (is_same_secret(token, token_for(record, key, kind)))
      co_return Pass{std::move(key), record.id};
  }
  co_return unauthenticated("that is not a token of this sandbox, or its API key was withdrawn");
}

Task<Result<Pass>> pass_by_headers(api::Backend& backend, const http::Request& request,
                                   TokenKind kind) {
  const char* header = kind == TokenKind::Access ? "x-access-token" : "e2b-traffic-access-token";
  return pass_by_token(backend, request.headers.get("e2b-sandbox-id"), request.headers.get(header),
                       kind);
}

}  // namespace paddock::e2b
