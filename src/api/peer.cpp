#include "api/peer.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/state_folder.h"
#include "base/text.h"

namespace paddock::api {
namespace {

// How many PID namespaces deep the process is.
Result<size_t> namespace_depth(const std::string& process) {
  ASSIGN(const std::string status, read_file(fmt::format("/proc/{}/status", process), 1U << 20U));
  for (const std::string& line : split(status, "\n")) {
    if (line.starts_with("NSpid:")) return split(line, "\t").size();
  }
  return fail("the kernel does not tell a process's PID namespace");
}

}  // namespace

Peer examine_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return {};
  // A peer without a pid is in a namespace above or beside this one, where none of its jails is.
  if (peer.pid == 0) return {peer.uid, false};
  static const Result<size_t> ours = namespace_depth("self");
  const Result<size_t> theirs = namespace_depth(std::to_string(peer.pid));
  return {peer.uid, !ours || !theirs || *ours != *theirs};
}

bool Identity::has_scope(std::string_view scope) const {
  return contains(scopes, scope) || contains(scopes, "admin");
}

bool Identity::may_touch(const std::string& sandbox) const {
  const auto fits = [&](const std::string& glob) { return matches_glob(glob, sandbox); };
  return sandboxes.empty() || (!sandbox.empty() && std::ranges::any_of(sandboxes, fits));
}

std::vector<Identity> token_holders(const config::DaemonConfig& config) {
  std::vector<Identity> holders;
  holders.reserve(config.api.tokens.size() + config.callers.size());
  for (const auto& [name, token] : config.api.tokens) {
    holders.push_back({config.is_service() ? token.caller : "personal", name, token.scopes,
                       token.sandboxes, token.sha256, config.is_operator(token.caller)});
  }
  for (const auto& [name, caller] : config.callers) {
    if (caller.token_sha256.empty()) continue;
    holders.push_back({.owner = name,
                       .actor = name,
                       .digest = caller.token_sha256,
                       .is_operator = caller.is_operator});
  }
  return holders;
}

Result<Identity> identify_token(const std::string& digest, const config::DaemonConfig& config) {
  for (Identity& holder : token_holders(config)) {
    if (holder.digest == digest) return std::move(holder);
  }
  return fail(Fault::Denied, "this {} does not know that token",
              config.is_service() ? "service" : "daemon");
}

Result<Identity> identify(const Peer& peer, std::string_view authorization,
                          const config::DaemonConfig& config) {
  const bool has_token = equal_ignoring_case(authorization.substr(0, 7), "Bearer ");
  const auto by_token = [&] {
    return identify_token(hex(sha256({trim(authorization.substr(7))})), config);
  };
  if (has_token && (config.is_service() || peer.on_tcp)) return by_token();
  if (peer.on_tcp) return fail(Fault::Denied, "send a token, as Authorization: Bearer TOKEN");
  if (!config.is_service() && peer.uid != geteuid())
    return fail(Fault::Denied, "this daemon serves another user");
  // A rootless jail has its user's uid, so only its PID namespace gives it away.
  if (peer.enclosed) {
    return fail(Fault::Denied,
                "the daemon takes no commands from a jail or another inner PID namespace");
  }
  if (has_token && !config.api.tokens.empty()) return by_token();
  if (!config.is_service()) return Identity{"personal", user_name()};
  for (const auto& [name, caller] : config.callers) {
    if (caller.uid == peer.uid)
      return Identity{.owner = name, .actor = name, .is_operator = caller.is_operator};
  }
  return fail(Fault::Denied, "uid {} is not among this service's [callers]; ask its operator",
              peer.uid);
}

}  // namespace paddock::api
