// Makes system calls that no shell tool makes, and prints "NAME RESULT" for each that is named.

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>

namespace {

long clone_with(long flags) {
  const long child = syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);
  if (child == 0) _exit(0);
  return child;
}

long control_null(unsigned long request) {
  std::array<char, 64> argument{};
  return syscall(SYS_ioctl, open("/dev/null", O_RDONLY), request, argument.data());
}

long chmod_new_file(mode_t mode) {
  return fchmod(open("probe-file", O_WRONLY | O_CREAT, 0600), mode);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<long()>> probes{
      {"fork", [] { return clone_with(0); }},
      {"clone-user", [] { return clone_with(CLONE_NEWUSER); }},
      {"clone3", [] { return syscall(SYS_clone3, nullptr, 0); }},
      {"unshare-files", [] { return unshare(CLONE_FILES); }},
      {"unshare-user", [] { return unshare(CLONE_NEWUSER); }},
      {"io_uring", [] { return syscall(SYS_io_uring_setup, 0, nullptr); }},
      {"keyctl", [] { return syscall(SYS_keyctl, -1, 0, 0, 0, 0); }},
      {"openat2", [] { return syscall(SYS_openat2, AT_FDCWD, ".", nullptr, 0); }},
      {"socket-inet", [] { return socket(AF_INET, SOCK_STREAM, 0); }},
      {"socket-route", [] { return socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE); }},
      {"socket-uevent", [] { return socket(AF_NETLINK, SOCK_RAW, NETLINK_KOBJECT_UEVENT); }},
      {"socket-vsock", [] { return socket(AF_VSOCK, SOCK_STREAM, 0); }},
      {"socket-packet", [] { return socket(AF_PACKET, SOCK_RAW, 0); }},
      {"ioctl-size", [] { return control_null(TIOCGWINSZ); }},
      {"ioctl-inject", [] { return control_null(TIOCSTI); }},
      {"ioctl-inject-wide", [] { return control_null(TIOCSTI | (1UL << 32U)); }},
      {"chmod-plain", [] { return chmod_new_file(0755); }},
      {"chmod-setuid", [] { return chmod_new_file(04755); }},
      {"create-setgid", [] { return open("probe-new", O_WRONLY | O_CREAT, 02755); }},
      {"mknod-setuid", [] { return mknod("probe-node", S_IFREG | 04755, 0); }},
      {"x32", [] { return syscall(0x40000000 | SYS_getpid); }}};
  for (int i = 1; i < argc; ++i) {
    const long result = probes.at(argv[i])();
    std::printf("%s %s\n", argv[i], result >= 0 ? "ok" : strerrorname_np(errno));
  }
}
