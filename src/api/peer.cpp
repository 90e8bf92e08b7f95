#include "api/peer.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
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

Result<std::string> identify(const Peer& peer, std::string_view authorization,
                             const policy::DaemonConfig& config) {
  if (config.is_service() && authorization.starts_with("Bearer ")) {
    const std::string digest = hex(sha256({trim(authorization.substr(7))}));
    for (const auto& [name, caller] : config.callers) {
      if (caller.token_sha256 == digest) return name;
    }
    return fail(Fault::Denied, "this service does not know that token");
  }
  if (!config.is_service() && peer.uid != geteuid())
    return fail(Fault::Denied, "this daemon serves another user");
  // A rootless jail has its user's uid, so only its PID namespace gives it away.
  if (peer.enclosed) {
    return fail(Fault::Denied,
                "the daemon takes no commands from a jail or another inner PID namespace");
  }
  if (!config.is_service()) return std::string("personal");
  for (const auto& [name, caller] : config.callers) {
    if (caller.uid == peer.uid) return name;
  }
  return fail(Fault::Denied, "uid {} is not among this service's [callers]; ask its operator",
              peer.uid);
}

}  // namespace paddock::api
