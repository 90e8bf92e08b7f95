#include "egress/ssh_wire.h"

namespace paddock::egress {
namespace {

Task<Result<std::string>> read_exactly(AsyncFd& socket, size_t size, Duration timeout) {
  std::string bytes(size, '\0');
  for (size_t filled = 0; filled < size;) {
    CO_ASSIGN(const size_t count, co_await socket.read(&bytes[filled], size - filled, timeout));
    if (count == 0) co_return fail("the connection was closed");
    filled += count;
  }
  co_return bytes;
}

}  // namespace

std::string ssh_number(std::uint32_t value) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string ssh_strings(std::initializer_list<std::string_view> parts) {
  std::string bytes;
  for (const std::string_view part : parts) {
    bytes.append(ssh_number(static_cast<std::uint32_t>(part.size()))).append(part);
  }
  return bytes;
}

std::string_view SshReader::take(size_t size) {
  ok_ = ok_ && size <= rest_.size();
  if (!ok_) return {};
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::uint8_t SshReader::byte() {
  const std::string_view taken = take(1);
  return taken.empty() ? 0 : static_cast<std::uint8_t>(taken[0]);
}

std::uint32_t SshReader::number() {
  std::uint32_t value = 0;
  for (const char c : take(4)) value = (value << 8U) | static_cast<std::uint8_t>(c);
  return value;
}

std::string_view SshReader::string() {
  return take(number());
}

Task<Result<std::string>> read_ssh_message(AsyncFd& socket, size_t limit, Duration timeout) {
  CO_ASSIGN(const std::string length, co_await read_exactly(socket, 4, timeout));
  const size_t size = SshReader(length).number();
  if (size > limit) {
    co_return fail(Fault::TooLarge, "a message is larger than {}",
                   format_size(static_cast<std::int64_t>(limit)));
  }
  co_return co_await read_exactly(socket, size, timeout);
}

}  // namespace paddock::egress
