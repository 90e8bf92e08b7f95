#include "jail/bound_sockets.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "support/testing.h"

namespace paddock::jail {
namespace {

Fd socket_at(const std::string& path, int type, decltype(&connect) attach = bind) {
  Fd made(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (attach(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    panic("cannot bind or connect");
  return made;
}

Fd listener_at(const std::string& path) {
  Fd made = socket_at(path, SOCK_STREAM);
  if (listen(made.get(), 1) != 0) panic("cannot listen");
  return made;
}

// Prints which sockets count as its own, from a new network namespace.
[[noreturn]] void print_own_sockets(const std::string& folder, const Fd& host, bool with_lister) {
  if (chdir(folder.c_str()) != 0 || unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) _exit(1);
  const Fd to_host = socket_at("host", SOCK_STREAM, connect);
  const Fd accepted(accept4(host.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const Fd absolute = listener_at(folder + "/absolute");
  const Fd relative = listener_at("relative");
  const Fd datagram = socket_at("datagram", SOCK_DGRAM);
  const Fd to_datagram = socket_at("datagram", SOCK_DGRAM, connect);
  const Fd renamed = listener_at("first");
  listener_at("closed");
  if (rename("first", "renamed") != 0 || symlink("absolute", "link") != 0) _exit(1);
  Strings paths{"relative"};
  for (const auto& name : split("host absolute relative datagram renamed closed link absent", " "))
    paths.push_back(join_path(folder, name));
  const auto own = bound_here_among(with_lister ? std::move(*open_socket_lister()) : Fd(), paths);
  ignore(write_all(STDERR_FILENO, "<" + replace_all(join(*own, " "), folder, "") + ">"));
  _exit(0);
}

TEST(BoundSockets, AreThoseOfThisNamespaceAndNotThoseThatItHasConnectedTo) {
  const Scratch folder;
  const Fd host = listener_at(folder.path() + "/host");
  EXPECT_EXIT(print_own_sockets(folder.path(), host, true), testing::ExitedWithCode(0),
              "</absolute /relative /datagram /renamed>");
}

TEST(BoundSockets, AreKnownByNameWhereTheKernelCannotListTheirFiles) {
  const Scratch folder;
  const Fd host = listener_at(folder.path() + "/host");
  EXPECT_EXIT(print_own_sockets(folder.path(), host, false), testing::ExitedWithCode(0),
              "</absolute /relative /datagram>");
}

TEST(BoundSockets, AreAskedForAThousandAtATime) {
  EXPECT_TRUE(bound_here_among(Fd(), Strings(1000, "/")));
  EXPECT_FALSE(bound_here_among(Fd(), Strings(1001, "/")));
}

}  // namespace
}  // namespace paddock::jail
