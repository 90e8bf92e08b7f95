#pragma once

#include "api/call.h"

// A sandbox's tokens are derived from its secret seed and from the API key to which they were
// given, so nothing is stored, and they end with either. Whoever shows one acts as that key, in
// that sandbox alone.

namespace paddock::e2b {

enum class TokenKind : std::uint8_t {
  Access,   // for commands and files
  Traffic,  // for ports, and so perhaps in more hands
  Host      // for public ports, as a label of their hosts' names
};

std::string token_for(const Record& sandbox, const api::Identity& key, TokenKind kind);
// The keys whose tokens for the sandbox hold at present.
std::vector<api::Identity> keys_reaching(const Record& sandbox, const config::DaemonConfig& config);
// Takes as long wherever the two differ.
bool is_same_secret(std::string_view one, std::string_view other);

// Who makes a request, and for which sandbox.
struct Pass {
  api::Identity identity;
  std::string sandbox;  // its id; empty on the control plane
};

// By X-API-Key.
Result<Pass> pass_by_key(const config::DaemonConfig& config, const http::Request& request);
Task<Result<Pass>> pass_by_token(api::Backend& backend, std::string sandbox, std::string token,
                                 TokenKind kind);
// By E2b-Sandbox-Id, and the header for that kind of token.
Task<Result<Pass>> pass_by_headers(api::Backend& backend, const http::Request& request,
                                   TokenKind kind);

}  // namespace paddock::e2b
