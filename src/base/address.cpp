#include "base/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace paddock {

std::optional<Address> Address::parse(std::string_view text) {
  const std::string terminated(text);
  if (terminated.find('\0') != std::string::npos) return std::nullopt;
  in_addr four{};
  if (inet_pton(AF_INET, terminated.c_str(), &four) == 1) return from_v4(ntohl(four.s_addr));
  Address address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  return std::nullopt;
}

std::optional<Address> Address::from_socket(const sockaddr* socket_address) {
  if (socket_address == nullptr) return std::nullopt;
  if (socket_address->sa_family == AF_INET) {
    return from_v4(ntohl(reinterpret_cast<const sockaddr_in*>(socket_address)->sin_addr.s_addr));
  }
  if (socket_address->sa_family != AF_INET6) return std::nullopt;
  Address address;
  const auto* six = reinterpret_cast<const sockaddr_in6*>(socket_address);
  std::memcpy(address.bytes.data(), &six->sin6_addr, address.bytes.size());
  return address;
}

Address Address::from_v4(std::uint32_t host_order) {
  Address address;
  address.bytes[10] = address.bytes[11] = 0xFF;
  const std::uint32_t network_order = htonl(host_order);
  std::memcpy(&address.bytes[12], &network_order, 4);
  return address;
}

bool Address::is_v4() const {
  return *this == from_v4(v4());
}

bool Address::is_loopback() const {
  return is_v4() ? v4() >> 24U == 127 : parse("::1") == *this;
}

std::uint32_t Address::v4() const {
  std::uint32_t network_order = 0;
  std::memcpy(&network_order, &bytes[12], 4);
  return ntohl(network_order);
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? 12 : 0], buffer.data(), buffer.size());
  return buffer.data();
}

socklen_t Address::to_socket(std::uint16_t port, sockaddr_storage& out) const {
  out = {};
  if (is_v4()) {
    const sockaddr_in four{AF_INET, htons(port), {htonl(v4())}};
    std::memcpy(&out, &four, sizeof four);
    return sizeof four;
  }
  sockaddr_in6 six{AF_INET6, htons(port)};
  std::memcpy(&six.sin6_addr, bytes.data(), bytes.size());
  std::memcpy(&out, &six, sizeof six);
  return sizeof six;
}

std::vector<Address> loopback_addresses() {
  Address six;
  six.bytes.back() = 1;
  return {Address::from_v4(INADDR_LOOPBACK), six};
}

}  // namespace paddock
