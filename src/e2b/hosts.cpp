#include "e2b/hosts.h"

#include "e2b/routes.h"

namespace paddock::e2b {

std::string domain_for(const config::DaemonConfig& config, const Record& sandbox,
                       const api::Identity& key, bool is_public) {
  // Given no domain, an SDK would send the application to E2B's own.
  if (!config.ports.listen) return "paddock-needs-ports-listen.invalid";
  if (!is_public) return config.ports.authority();
  return fmt::format("{}.{}", token_for(sandbox, key, TokenKind::Host), config.ports.authority());
}

Task<Result<std::optional<api::ports::Pass>>> Hosts::take_other_pass(
    const api::ports::PageName& page, http::Request& request) {
  const std::string traffic = request.headers.get("e2b-traffic-access-token");
  co_await withhold_tokens(backend(), page.sandbox, request.headers);
  std::optional<api::ports::Pass> pass;
  if (page.key.empty() && traffic.empty()) co_return pass;
  const TokenKind kind = page.key.empty() ? TokenKind::Traffic : TokenKind::Host;
  const std::string token = page.key.empty() ? traffic : page.key;
  CO_ASSIGN(const Pass shown, co_await pass_by_token(backend(), page.sandbox, token, kind));
  if (page.port == envd_port || page.port == interpreter_port) {
    co_return fail(Fault::Invalid,
                   "commands, files and code are not served here; set E2B_SANDBOX_URL to the "
                   "address in E2B_API_URL");
  }
  pass = api::ports::Pass::of(shown.identity, shown.sandbox);
  co_return pass;
}

Task<> withhold_tokens(api::Backend& backend, std::string sandbox, http::Headers& headers) {
  for (const char* name : {"e2b-traffic-access-token", "e2b-sandbox-id", "e2b-sandbox-port"})
    headers.remove(name);
  // Applications use this name too, for tokens of their own.
  if (!headers.has("x-access-token")) co_return;
  const Result<Pass> opens =
      co_await pass_by_token(backend, sandbox, headers.get("x-access-token"), TokenKind::Access);
  if (opens || opens.error().kind != Fault::Denied) headers.remove("x-access-token");
}

}  // namespace paddock::e2b
