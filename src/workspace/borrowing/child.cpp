#include "workspace/borrowing/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/process.h"
#include "base/units.h"
#include "base/unix_socket.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_framed_bytes = 2 * mib;

Result<std::string> receive_exactly(int socket, size_t size) {
  std::string bytes(size, '\0');
  for (size_t filled = 0; filled < size;) {
    ASSIGN(const size_t count, read_some(socket, &bytes[filled], size - filled));
    if (count == 0) return fail("the process has ended");
    filled += count;
  }
  return bytes;
}

}  // namespace

Status send_framed(int socket, std::string_view message) {
  const auto size = static_cast<std::uint32_t>(message.size());
  return write_all(socket,
                   std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message));
}

Result<std::string> receive_framed(int socket) {
  std::uint32_t size = 0;
  ASSIGN(const std::string heading, receive_exactly(socket, sizeof size));
  std::memcpy(&size, heading.data(), sizeof size);
  if (size > max_framed_bytes) return fail("a message is too long");
  return receive_exactly(socket, size);
}

Result<Child> Child::start(const std::string& role, const std::string& argument) {
  ASSIGN(FdPair ends, make_socket_pair());
  ASSIGN(const pid_t pid, spawn_clean("/proc/self/exe", {"paddock", role, argument}, {},
                                      {ends.read.get(), -1, STDERR_FILENO}));
  return Child(pid, std::move(ends.write));
}

Child::~Child() {
  if (!socket_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace paddock::workspace
