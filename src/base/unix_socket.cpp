#include "base/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "base/files.h"

namespace paddock {
namespace {

using Attach = int (*)(int, const sockaddr*, socklen_t);

Result<Fd> attach_socket(const std::string& path, Attach attach, std::string_view verb) {
  sockaddr_un address{AF_UNIX};
  std::string name = path;
  Fd folder;
  if (name.size() >= sizeof address.sun_path) {
    ASSIGN(folder, open_file(parent_of(path), O_PATH | O_DIRECTORY));
    name = fmt::format("/proc/self/fd/{}/{}", folder.get(), name_of(path));
  }
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd || attach(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return os_error("cannot {} {}", verb, path);
  }
  return fd;
}

}  // namespace

Result<Fd> listen_unix(const std::string& path) {
  unlink(path.c_str());
  ASSIGN(Fd fd, attach_socket(path, bind, "create the socket"));
  if (listen(fd.get(), SOMAXCONN) != 0) return os_error("cannot listen on {}", path);
  return fd;
}

Result<Fd> connect_unix(const std::string& path) {
  return attach_socket(path, connect, "connect to");
}

// A server of streams refuses a socket of datagrams by its type, and so gets no connection.
bool is_served(const std::string& path) {
  const auto file = open_without_links(AT_FDCWD, path, O_PATH);
  const Fd probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!file) return false;
  sockaddr_un address{.sun_family = AF_UNIX};
  path_of(*file).copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
         errno != ECONNREFUSED;
}

Result<FdPair> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os_error("cannot create a socket pair");
  }
  return FdPair{Fd(ends[0]), Fd(ends[1])};
}

}  // namespace paddock
