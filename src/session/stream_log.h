#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace paddock::session {

// The recent bytes of one stream, at their offsets from its start, in a memory file that init
// holds. Bytes move between it and a pipe in one system call, so they are always in one or the
// other, and a daemon that is killed loses none.
class StreamLog {
 public:
  StreamLog() = default;
  StreamLog(Fd file, bool is_input);

  std::uint64_t start() const { return start_; }
  std::uint64_t end() const { return end_; }

  // As read(2). A terminal cannot be spliced, and is read instead.
  ssize_t take_from(int source, size_t most, bool is_pipe);
  // As write(2), of the bytes that no daemon has given yet.
  ssize_t give_to(int pipe);

  Status write_at(std::uint64_t offset, std::string_view bytes);
  std::string read_at(std::uint64_t offset, size_t most) const;
  void forget_before(std::uint64_t offset);

 private:
  Fd file_;
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace paddock::session
