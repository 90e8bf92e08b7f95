#include "jail/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/units.h"

namespace paddock::jail {
namespace {

constexpr size_t max_descriptors = 64;
// Of what has arrived and belongs to no whole message yet.
constexpr size_t max_waiting_bytes = 64 * mib;
constexpr size_t max_waiting_descriptors = 4 * max_descriptors;
constexpr int send_timeout_ms = 5000;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> bytes{};
};

}  // namespace

std::string frame_message(JsonObject body, size_t descriptors) {
  if (descriptors > max_descriptors) panic("too many descriptors in one message");
  body["descriptors"] = descriptors;
  std::string bytes = to_text(std::move(body));
  const auto size = static_cast<std::uint32_t>(bytes.size());
  bytes.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  return bytes;
}

Status send_message(int socket, JsonObject body, const std::vector<int>& descriptors) {
  std::string bytes = frame_message(std::move(body), descriptors.size());
  for (size_t sent = 0; sent < bytes.size();) {
    iovec rest{&bytes[sent], bytes.size() - sent};
    ControlBuffer control;
    msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
    if (sent == 0 && !descriptors.empty()) {
      const size_t length = descriptors.size() * sizeof(int);
      auto* header = reinterpret_cast<cmsghdr*>(&control);
      header->cmsg_len = CMSG_LEN(length);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(&control.bytes[CMSG_LEN(0)], descriptors.data(), length);
      message.msg_control = &control;
      message.msg_controllen = CMSG_SPACE(length);
    }
    const ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += static_cast<size_t>(count);
    } else if (errno != EAGAIN || !wait_until_ready(socket, POLLOUT, send_timeout_ms)) {
      Error error = os_error("cannot send a message");
      shutdown(socket, SHUT_WR);  // half a message may have gone
      return error;
    }
  }
  return done;
}

Status Inbox::receive(int socket) {
  std::array<char, 16384> buffer{};
  iovec space{buffer.data(), buffer.size()};
  ControlBuffer control;
  msghdr message{.msg_iov = &space,
                 .msg_iovlen = 1,
                 .msg_control = &control,
                 .msg_controllen = sizeof control};
  const ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return done;
  if (count < 0) return os_error("cannot receive a message");
  if (count == 0) return fail("the peer has gone");
  bytes_.append(buffer.data(), static_cast<size_t>(count));
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message);
      header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    for (size_t at = CMSG_LEN(0); at + sizeof(int) <= header->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, &control.bytes[at], sizeof fd);
      descriptors_.emplace_back(fd);
    }
  }
  // An empty one marks where those are missing that this process had no room for.
  if ((message.msg_flags & MSG_CTRUNC) != 0) descriptors_.emplace_back();
  if (bytes_.size() > max_waiting_bytes || descriptors_.size() > max_waiting_descriptors)
    return fail(Fault::TooLarge, "the peer has sent more than any message holds");
  return done;
}

std::optional<Message> Inbox::next() {
  std::uint32_t size = 0;
  if (bytes_.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, bytes_.data(), sizeof size);
  if (bytes_.size() - sizeof size < size) return std::nullopt;
  auto body = parse_json(std::string_view(bytes_).substr(sizeof size, size));
  bytes_.erase(0, sizeof size + size);
  Message message{body ? std::move(*body) : Json()};
  for (auto count = number_of(message.body, "descriptors"); count > 0 && !descriptors_.empty();
       --count) {
    Fd fd = std::move(descriptors_.front());
    descriptors_.pop_front();
    if (!fd) {
      message.descriptors.clear();
      message.is_whole = false;
      break;
    }
    message.descriptors.push_back(std::move(fd));
  }
  return message;
}

}  // namespace paddock::jail
