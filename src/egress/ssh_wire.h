#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/async.h"

// SSH's encoding of numbers and strings (RFC 4251, section 5), and an agent's framing.

namespace paddock::egress {

std::string ssh_number(std::uint32_t value);
// Each part, with its length before it.
std::string ssh_strings(std::initializer_list<std::string_view> parts);

// Reading past the end gives zeros and empty strings, so a caller checks once, after its last read.
class SshReader {
 public:
  explicit SshReader(std::string_view bytes) : rest_(bytes) {}

  std::uint8_t byte();
  std::uint32_t number();
  std::string_view string();

  bool ok() const { return ok_; }
  // Whether every read succeeded and nothing is left.
  bool finished() const { return ok_ && rest_.empty(); }

 private:
  std::string_view take(size_t size);

  std::string_view rest_;
  bool ok_ = true;
};

// One message without its length. Fails with Fault::TooLarge beyond `limit`.
Task<Result<std::string>> read_ssh_message(AsyncFd& socket, size_t limit, Duration timeout);

}  // namespace paddock::egress
