#include "config/api_config.h"

#include "base/address.h"
#include "config/daemon_config.h"
#include "policy/toml_reader.h"

namespace paddock::config {
namespace {

Status check_digest(const std::string& digits, const DaemonConfig& config) {
  if (digits.size() != 64 || digits.find_first_not_of("0123456789abcdef") != std::string::npos)
    return fail("write the 64 hex digits of `printf %s TOKEN | sha256sum`");
  for (const auto& [name, other] : config.api.tokens) {
    if (other.sha256 == digits) return fail("the token {} has it too; give each its own", name);
  }
  for (const auto& [name, caller] : config.callers) {
    if (caller.token_sha256 == digits)
      return fail("the caller {} has it too; give each its own", name);
  }
  return done;
}

ApiToken read_token(policy::TomlTable& table, const DaemonConfig& config) {
  ApiToken token;
  table.string("sha256", [&](const std::string& text) {
    token.sha256 = lower(trim(text));
    return check_digest(token.sha256, config);
  });
  table.string("caller", [&](const std::string& name) -> Status {
    token.caller = name;
    if (!config.is_service()) return fail("only a service has callers; remove it");
    if (config.callers.contains(name)) return done;
    return fail("\"{}\" is not in [callers]", name);
  });
  table.list("scopes", [&](const std::string& scope) -> Status {
    token.scopes.push_back(scope);
    if (contains(Strings{"read", "run", "approve", "admin"}, scope)) return done;
    return fail("\"{}\" is no scope; write read, run, approve or admin", scope);
  });
  table.list("sandboxes", [&](const std::string& glob) -> Status {
    token.sandboxes.push_back(glob);
    if (is_word(glob, "-_.*/")) return done;
    return fail(R"(write a sandbox's name or a pattern, like "ci-*")");
  });
  if (!table.has("sha256")) table.problem("sha256", "is missing");
  if (config.is_service() && !table.has("caller"))
    table.problem("caller", "is missing; name the caller for whom the token acts");
  if (token.scopes.empty()) table.problem("scopes", "name some of read, run, approve and admin");
  if (table.has("sandboxes") && token.sandboxes.empty())
    table.problem("sandboxes", "is empty; leave it out to mean all of them");
  if (!config.is_service() && contains(token.scopes, "admin") && !token.sandboxes.empty()) {
    table.problem("sandboxes",
                  "cannot hold an admin of a personal daemon, who can run programs as its user");
  }
  return token;
}

}  // namespace

bool is_on_loopback(const policy::Endpoint& endpoint) {
  const auto address = Address::parse(endpoint.host);
  return address && address->is_loopback();
}

void read_listener(policy::TomlTable& table, PlainHttp plain, Listener& listener) {
  table.string("listen", [&](const std::string& text) -> Status {
    ASSIGN(const policy::Endpoint endpoint, policy::parse_endpoint(text, 0));
    listener.listen = endpoint;
    if (endpoint.port != 0 && Address::parse(endpoint.host)) return done;
    return fail(R"(write an address and a port, like "127.0.0.1:7443")");
  });
  const bool may_lack_certificate =
      plain == PlainHttp::OrOwnCertificate ||
      (plain == PlainHttp::OnLoopback && listener.listen && is_on_loopback(*listener.listen));
  const bool is_plain = may_lack_certificate && !table.has("certificate") && !table.has("key");
  const auto read_path = [&](std::string_view key, std::string& out) {
    table.string(key, [&](const std::string& text) -> Status {
      out = text;
      if (text.starts_with('/')) return done;
      return fail("write an absolute path");
    });
    if (!table.has("listen") || table.has(key) || is_plain) return;
    table.problem(key, plain == PlainHttp::Never
                           ? "is missing; on TCP the API is served only with TLS"
                           : "is missing; TLS needs it, and only loopback can do without TLS");
  };
  read_path("certificate", listener.certificate);
  read_path("key", listener.key);
}

void read_api_config(policy::TomlTable& root, DaemonConfig& config) {
  root.table("api",
             [&](policy::TomlTable& table) { read_listener(table, PlainHttp::Never, config.api); });
  root.table("tokens", [&](policy::TomlTable& table) {
    for (const std::string& name : table.keys()) {
      if (!is_word(name, "-_.") || name.size() > 64) {
        table.reject(name, "a token's name has up to 64 letters, digits, '-', '_' and '.'");
        continue;
      }
      table.table(name, [&](policy::TomlTable& entry) {
        config.api.tokens.emplace(name, read_token(entry, config));
      });
    }
  });
}

}  // namespace paddock::config
