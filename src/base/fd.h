#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace paddock {

// Owns a file descriptor. Every descriptor in this program is created close-on-exec.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// The two ends of a pipe or a socket pair.
struct FdPair {
  Fd read;
  Fd write;
};

Result<FdPair> make_pipe();
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0);
Result<Fd> duplicate(int fd);
void set_nonblocking(int fd);

// Opens `path` from `directory`, refusing a symbolic link in any component.
Result<Fd> open_without_links(int directory, const std::string& path, int flags, mode_t mode = 0);

// A path that names the open file itself.
std::string path_of(const Fd& fd);

// These wait where they must, also on a non-blocking descriptor.
Status write_all(int fd, std::string_view data);
Result<size_t> read_some(int fd, char* buffer, size_t size);
Result<std::string> read_all(int fd, size_t limit);

// Waits for poll(2) `events`; a negative timeout never ends. False means that time ran out.
bool wait_until_ready(int fd, short events, int timeout_ms);

// Puts /dev/null on any of descriptors 0 to 2 that is closed, so no other file gets its number.
Status ensure_standard_descriptors();

}  // namespace paddock
