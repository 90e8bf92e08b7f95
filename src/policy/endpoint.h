#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/result.h"

namespace paddock::policy {

// The one spelling of a host that rules, certificates and the resolver all see: a lower-case name
// without a final dot, or an address in standard form without brackets.
Result<std::string> normalize_host(std::string_view host);

struct Endpoint {
  std::string host;  // normalised
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

// Splits "host", "host:port" or "[v6]:port". The host is not yet checked; no port gives 0.
Result<Endpoint> split_host_and_port(std::string_view text);

Result<Endpoint> parse_endpoint(std::string_view text, std::uint16_t default_port);

// "host:port", with brackets for IPv6; port 0 is left out.
std::string format_endpoint(std::string_view host, std::uint16_t port);

struct AddressRange {
  Address first;
  int bits = 128;  // of the 16-byte form

  // "10.2.0.0/16", "fd00::/8", or one address.
  static Result<AddressRange> parse(std::string_view text);
  bool contains(const Address& address) const;
  std::string text() const;
  // Whether `first` has no bit set beyond the prefix.
  bool is_aligned() const { return aligned() == *this; }
  AddressRange aligned() const;

  auto operator<=>(const AddressRange&) const = default;
};

// The IPv4 address that a NAT64 gateway would turn this one into, or else the address itself.
Address behind_nat64(const Address& address);

// Whether the address belongs to the public internet. IPv6 forms that carry an IPv4 address are
// judged by that address.
bool is_public(const Address& address);

}  // namespace paddock::policy
