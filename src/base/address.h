#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

// An IP address. IPv4 is held in its IPv6-mapped form, so both spellings compare equal.
struct Address {
  std::array<std::uint8_t, 16> bytes{};

  // Only the standard spellings: four decimal parts, or IPv6 without brackets or zone.
  static std::optional<Address> parse(std::string_view text);
  static std::optional<Address> from_socket(const sockaddr* socket_address);
  static Address from_v4(std::uint32_t host_order);

  bool is_v4() const;
  bool is_loopback() const;
  std::uint32_t v4() const;  // the last four bytes, in host order
  std::string text() const;
  socklen_t to_socket(std::uint16_t port, sockaddr_storage& out) const;

  auto operator<=>(const Address&) const = default;
};

// 127.0.0.1 and ::1
std::vector<Address> loopback_addresses();

// The jail's private range, 198.18.0.0/15. Its first host is the daemon; DNS hands out the rest.
inline constexpr std::uint32_t capture_network = 0xC6120000;
inline constexpr int capture_prefix_bits = 15;
inline constexpr std::uint32_t gateway_address = capture_network + 1;

}  // namespace paddock
