#include "base/fd.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace paddock {

void Fd::reset(int fd) {
  const int saved = errno;
  if (fd_ >= 0) close(fd_);
  errno = saved;
  fd_ = fd;
}

Result<FdPair> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("cannot create a pipe");
  return FdPair{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return os_error("cannot open {}", path);
  return fd;
}

Result<Fd> duplicate(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy) return os_error("cannot duplicate a descriptor");
  return copy;
}

void set_nonblocking(int fd) {
  fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

Result<Fd> open_without_links(int directory, const std::string& path, int flags, mode_t mode) {
  open_how how{};
  how.flags = static_cast<unsigned>(flags | O_CLOEXEC);
  how.mode = mode;
  how.resolve = RESOLVE_NO_SYMLINKS | RESOLVE_NO_MAGICLINKS;
  Fd fd(static_cast<int>(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how)));
  if (!fd) return os_error("cannot open {}", path);
  return fd;
}

std::string path_of(const Fd& fd) {
  return fmt::format("/proc/self/fd/{}", fd.get());
}

bool wait_until_ready(int fd, short events, int timeout_ms) {
  pollfd entry{fd, events, 0};
  return TEMP_FAILURE_RETRY(poll(&entry, 1, timeout_ms)) > 0;
}

Status write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, data.data(), data.size()));
    if (count >= 0) {
      data.remove_prefix(static_cast<size_t>(count));
    } else if (errno != EAGAIN || !wait_until_ready(fd, POLLOUT, -1)) {
      return os_error("cannot write");
    }
  }
  return done;
}

Result<size_t> read_some(int fd, char* buffer, size_t size) {
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer, size));
    if (count >= 0) return static_cast<size_t>(count);
    if (errno != EAGAIN || !wait_until_ready(fd, POLLIN, -1)) return os_error("cannot read");
  }
}

Result<std::string> read_all(int fd, size_t limit) {
  std::string data;
  std::array<char, 16384> buffer{};
  for (;;) {
    ASSIGN(const size_t count, read_some(fd, buffer.data(), buffer.size()));
    if (count == 0) return data;
    data.append(buffer.data(), count);
    if (data.size() > limit) return fail(Fault::TooLarge, "larger than {} bytes", limit);
  }
}

Status ensure_standard_descriptors() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) {
      return os_error("cannot open /dev/null");
    }
  }
  return done;
}

}  // namespace paddock
