#include "api/peer.h"

#include <sys/socket.h>
#include <unistd.h>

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

Result<std::string> identify_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return os_error("cannot identify the caller");
  }
  if (peer.uid != geteuid()) return fail(Fault::Denied, "this daemon serves another user");
  // A rootless jail has its user's uid, so only its PID namespace gives it away. A peer without a
  // pid is in a namespace above or beside this one, where none of this daemon's jails is.
  if (peer.pid != 0) {
    ASSIGN(const size_t theirs, namespace_depth(std::to_string(peer.pid)));
    static const Result<size_t> ours = namespace_depth("self");
    if (!ours || theirs != *ours) {
      return fail(Fault::Denied,
                  "the daemon takes no commands from a jail or another inner PID namespace");
    }
  }
  return std::string("personal");
}

}  // namespace paddock::api
