#include "policy/endpoint.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace paddock::policy {
namespace {

// Resolvers read "127.1", "0x7f.1" and "2130706433" as addresses.
bool looks_numeric(std::string_view label) {
  if (label.starts_with("0x")) {
    return label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos;
  }
  return label.find_first_not_of("0123456789") == std::string_view::npos;
}

std::vector<AddressRange> ranges(std::string_view list) {
  std::vector<AddressRange> parsed;
  for (const std::string& text : split(list, " ")) parsed.push_back(*AddressRange::parse(text));
  return parsed;
}

bool in_any(const std::vector<AddressRange>& list, const Address& address) {
  return std::any_of(list.begin(), list.end(),
                     [&](const AddressRange& range) { return range.contains(address); });
}

}  // namespace

Result<std::string> normalize_host(std::string_view host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (const auto address = Address::parse(bracketed ? host.substr(1, host.size() - 2) : host)) {
    return address->text();
  }
  std::string name = lower(host);
  if (name.ends_with('.')) name.pop_back();
  const auto refuse = [&](std::string_view why) {
    return fail(Fault::Invalid, "\"{}\" is not a host name: {}", printable(shorten(host, 80)), why);
  };
  if (name.empty()) return refuse("it is empty");
  if (!is_word(name, "-_.")) {
    return refuse("use letters, digits, '-' and '.', and the xn-- form of an accented name");
  }
  if (name.starts_with('.') || name.ends_with('.') || contains(name, "..")) {
    return refuse("one of its parts is empty");
  }
  const Strings labels = split(name, ".");
  if (name.size() > 253 || std::any_of(labels.begin(), labels.end(),
                                       [](const std::string& l) { return l.size() > 63; })) {
    return refuse("it is too long");
  }
  if (looks_numeric(labels.back())) return refuse("write an address as four decimal numbers");
  return name;
}

Result<Endpoint> split_host_and_port(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']') || Address::parse(text)) {
    return Endpoint{std::string(text)};
  }
  const auto port = parse_number(text.substr(colon + 1));
  if (!port || *port < 1 || *port > 65535) {
    return fail(Fault::Invalid, "\"{}\" is not a port; use a number from 1 to 65535",
                printable(shorten(text.substr(colon + 1), 40)));
  }
  return Endpoint{std::string(text.substr(0, colon)), static_cast<std::uint16_t>(*port)};
}

Result<Endpoint> parse_endpoint(std::string_view text, std::uint16_t default_port) {
  ASSIGN(Endpoint endpoint, split_host_and_port(text));
  ASSIGN(endpoint.host, normalize_host(endpoint.host));
  if (endpoint.port == 0) endpoint.port = default_port;
  return endpoint;
}

std::string format_endpoint(std::string_view host, std::uint16_t port) {
  const std::string name = contains(host, ":") ? fmt::format("[{}]", host) : std::string(host);
  return port == 0 ? name : fmt::format("{}:{}", name, port);
}

Result<AddressRange> AddressRange::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string_view base = text.substr(0, slash);
  const auto first = Address::parse(base);
  const int width = paddock::contains(base, ":") ? 128 : 32;
  const auto bits = slash == std::string_view::npos ? width : parse_number(text.substr(slash + 1));
  if (!first || !bits || *bits > width) {
    return fail(Fault::Invalid, R"("{}" is not an address or a range; write it like "10.2.0.0/16")",
                text);
  }
  return AddressRange{*first, static_cast<int>(*bits) + 128 - width};
}

bool AddressRange::contains(const Address& address) const {
  const auto whole = static_cast<size_t>(bits / 8);
  if (first.is_v4() != address.is_v4()) return false;
  if (std::memcmp(first.bytes.data(), address.bytes.data(), whole) != 0) return false;
  return bits % 8 == 0 || ((first.bytes[whole] ^ address.bytes[whole]) >> (8 - (bits % 8))) == 0;
}

std::string AddressRange::text() const {
  return fmt::format("{}/{}", first.text(), first.is_v4() ? bits - 96 : bits);
}

AddressRange AddressRange::aligned() const {
  AddressRange range = *this;
  for (auto bit = static_cast<unsigned>(bits); bit < 128; ++bit) {
    range.first.bytes[bit / 8] &= static_cast<std::uint8_t>(~(0x80U >> (bit % 8)));
  }
  return range;
}

Address behind_nat64(const Address& address) {
  static const auto nat64 = ranges("64:ff9b::/96");
  return in_any(nat64, address) ? Address::from_v4(address.v4()) : address;
}

bool is_public(const Address& address) {
  // 168.63.129.16 is Azure's host agent, which sits in public space.
  static const auto reserved = ranges(
      "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16 169.254.0.0/16 172.16.0.0/12 "
      "192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 "
      "203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20");
  static const auto global = ranges("0.0.0.0/0 2000::/3");
  const Address judged = behind_nat64(address);
  return in_any(global, judged) && !in_any(reserved, judged);
}

}  // namespace paddock::policy
