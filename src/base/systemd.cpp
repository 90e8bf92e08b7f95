#include "base/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>

#include "base/process.h"

namespace paddock {

void notify_systemd(std::string_view state) {
  const std::string path = environment_variable("NOTIFY_SOCKET");
  sockaddr_un address{AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = '\0';
  const Fd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(fd.get(), state.data(), state.size(), MSG_DONTWAIT, reinterpret_cast<sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

Fd activated_socket() {
  constexpr int first = 3;
  if (parse_number(environment_variable("LISTEN_PID")) != getpid() ||
      parse_number(environment_variable("LISTEN_FDS")) < 1) {
    return {};
  }
  fcntl(first, F_SETFD, FD_CLOEXEC);
  return Fd(first);
}

std::optional<Duration> watchdog_interval() {
  const auto microseconds = parse_number(environment_variable("WATCHDOG_USEC"));
  if (!microseconds || *microseconds == 0) return std::nullopt;
  return Duration(*microseconds / 3000);
}

}  // namespace paddock
