#include "base/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "base/process.h"

namespace paddock {

namespace {

constexpr std::string_view stored_name = "stored";

void send_to_systemd(std::string_view state, const Fd& passed) {
  const std::string path = environment_variable("NOTIFY_SOCKET");
  sockaddr_un address{AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = '\0';
  iovec text{const_cast<char*>(state.data()), state.size()};
  msghdr message{};
  message.msg_name = &address;
  message.msg_namelen = offsetof(sockaddr_un, sun_path) + path.size();
  message.msg_iov = &text;
  message.msg_iovlen = 1;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (passed) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int number = passed.get();
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
  }
  const Fd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendmsg(fd.get(), &message, MSG_DONTWAIT);
}

// The first of the descriptors that systemd has passed which is, or is not, the stored one.
Fd passed_socket(bool stored) {
  constexpr int first = 3;
  if (parse_number(environment_variable("LISTEN_PID")) != getpid()) return {};
  const Strings names = split(environment_variable("LISTEN_FDNAMES"), ":");
  const std::int64_t count = parse_number(environment_variable("LISTEN_FDS")).value_or(0);
  for (int at = 0; at < count; ++at) {
    if ((at < std::ssize(names) && names[at] == stored_name) != stored) continue;
    fcntl(first + at, F_SETFD, FD_CLOEXEC);
    return Fd(first + at);
  }
  return {};
}

}  // namespace

void notify_systemd(std::string_view state) {
  send_to_systemd(state, Fd());
}

Fd activated_socket() {
  return passed_socket(false);
}

void store_socket(const Fd& socket) {
  send_to_systemd(fmt::format("FDSTORE=1\nFDNAME={}", stored_name), socket);
}

Fd stored_socket() {
  return passed_socket(true);
}

void drop_stored_socket() {
  notify_systemd(fmt::format("FDSTOREREMOVE=1\nFDNAME={}", stored_name));
}

std::optional<Duration> watchdog_interval() {
  const auto microseconds = parse_number(environment_variable("WATCHDOG_USEC"));
  if (!microseconds || *microseconds == 0) return std::nullopt;
  return Duration(*microseconds / 3000);
}

}  // namespace paddock
